// How the progress thread of this process, or of a neighbour, is woken. It sleeps in poll(), since
// the network's events come through descriptors too. Any thread may call anything.
#pragma once

#include "shm/node.h"

namespace weft::shm {

// The pipe that the progress thread of this process sleeps on.
int alarm_descriptor();
// For that thread, after it has woken.
void silence_alarm();

// The thread makes a round at once. `owner` is this process or a neighbour.
void alarm_progress_thread(int owner);

// The thread makes a round within a millisecond. No system call if it is on its timer already.
void wake_progress_thread(int owner);
void wake_progress_thread();

// Comes before a Cancel is put into an inbox of `owner`. Its rank may leave the region without
// another MPI call, so the thread stays on its timer until the packet has been taken.
void expect_cancel(int owner);
void note_cancel_taken();
bool expects_cancel();

} // namespace weft::shm
