// Drives the library while threads wait in Weft, as their waits would do without Weft.
//
// A call may return with its last messages still queued, as over libfabric's `sockets`. Requests
// and windows need their process to take part for as long as they exist. The library tells of
// neither, and has no event to sleep on. So waiters give it a run of turns after each call, and
// after that a turn now and then. Any thread may call anything.
#pragma once

#include "host/handles.h"

#include <atomic>

namespace weft::host {

inline constinit std::atomic<bool> library_was_called = false;
inline constinit std::atomic<bool> library_has_lasting_work = false;

// Spans a call that communicates. With `lasts`, its work may go on after it has returned.
template <bool lasts> struct Communication {
  WEFT_INLINE ~Communication() {
    // A store would take the line from every waiter.
    if (lasts && !library_has_lasting_work.load(std::memory_order_relaxed))
      library_has_lasting_work = true;
    if (!library_was_called.load(std::memory_order_relaxed))
      library_was_called = true;
  }
};

// The functions below do nothing outside these two. Nothing may ever be sent over `comm`.
void start_driving_library(MPI_Comm comm);
void stop_driving_library();

// For a waiter that looks around.
void drive_library();
// Before a sleep. True if the library needs further turns soon.
bool flush_library();
// After a collective of Weft's own, since the program may go on to compute.
void flush_after_own_call();

} // namespace weft::host
