// Proves that no thread of the job can go on, and then ends it.
//
// Once process 0 is still, it asks all processes in three waves, half a second apart. If none has
// moved between its first answer and its last, then all were still at once between the first two
// waves, and each waiting thread has looked in vain since. If the channels have also received as
// many frames as they have sent, no message is under way that could change that.
#pragma once

namespace weft {

void start_deadlock_checks();

// Now and then during a long wait, with no lock held.
void check_for_deadlock();

} // namespace weft
