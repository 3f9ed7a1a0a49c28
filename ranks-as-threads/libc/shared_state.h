// What the kernel keeps for the process as a whole.

#pragma once

namespace weft::ranks {

void join_shared_state();

// Called on the way to the function of that number in watched.txt. Returns the C library's.
void *notice_call(int number);

} // namespace weft::ranks
