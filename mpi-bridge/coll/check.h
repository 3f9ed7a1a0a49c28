// WEFT_CHECK: steps that go before a collective's own, and compare the arguments of all ranks.
// After a mismatch, every rank stops with an error that names both sides.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// The function, root and operator.
void plan_call_check(Schedule &schedule, State &state, const Call &call, Form form);

// The type signature of each block. No rank gets past this before all have begun it.
void plan_signature_check(Schedule &schedule, State &state, const Call &call);

} // namespace weft::coll
