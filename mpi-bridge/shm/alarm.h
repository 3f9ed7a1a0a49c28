// How the progress thread of this process, or of a neighbour, is woken. Any thread may call
// anything. A waker needs only memory, so it may have descriptors of its own and need not see the
// sleeper's.
#pragma once

#include "base/clock.h"
#include "shm/node.h"

namespace weft::shm {

// Before the progress thread starts, and after it has stopped. Unless `events` is -1, the thread
// also wakes when that descriptor is readable.
void open_alarm(int events);
void close_alarm();
// Only the progress thread calls this, to sleep.
void await_alarm(std::optional<Nanoseconds> limit);

// The thread makes a round at once. `owner` is this process or a neighbour.
void alarm_progress_thread(int owner);

// The thread makes a round at least as often as `pace` says. No system call if it does so already.
void wake_progress_thread(int owner, Pace pace = Pace::Quick);
void wake_progress_thread();

// Comes before a packet is put into an inbox of `owner` whose sender waits for an answer although
// no receive may be coming. The rank may leave its region without another MPI call, so the thread
// stays on its timer until the packet has been taken.
void expect_urgent_packet(int owner);
void note_urgent_packet_taken();
bool expects_urgent_packet();

} // namespace weft::shm
