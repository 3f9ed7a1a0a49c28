// WEFT_CHECK's test for a collective that needs a rank which can never come: one in an OpenMP
// barrier of the same team, in another collective that needs the caller, or past the region.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Before the first message can arrive.
void start_deadlock_checks();

// Called now and then during the member's wait. Ends the job if the wait is hopeless.
void check_for_deadlock(Member &member, const WaitNote &wait);

} // namespace weft
