// WEFT_CHECK: steps that go before a collective's own, and compare the arguments of all ranks.
// After a mismatch, every rank stops with an error that names both sides.
#pragma once

#include "coll/state.h"

namespace weft::coll {

// Compares the function, root and operator, and then the type signature of each block. No rank
// gets past this before all have begun it.
void plan_checks(Schedule &schedule, const State &state, const Call &call, Form form,
                 const char *function);

} // namespace weft::coll
