// How the progress thread of this process, or of a neighbour, is woken. It sleeps in poll(), since
// the network's events come through descriptors too. Any thread may call anything.
#pragma once

#include "shm/node.h"

namespace weft::shm {

// The pipe that the progress thread of this process sleeps on.
int alarm_descriptor();
// For that thread, after it has woken.
void silence_alarm();

// The thread makes a round at once. `process` is this one or a neighbour.
void alarm_progress_thread(int process);

// The thread makes a round within a millisecond. No system call if it is on its timer already.
void wake_progress_thread(int process);
void wake_progress_thread();

} // namespace weft::shm
