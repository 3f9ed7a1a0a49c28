// What each thread of the process was last seen waiting in. A long wait renews its note about ten
// times a second, so a thread without a fresh one is running. Any thread may call anything.
#pragma once

#include "base/backtrace.h"
#include "p2p/wait.h"
#include "runtime/parent.h"

#include <map>

namespace weft {

struct WaitNote {
  const Member *member = nullptr; // null if the thread acts as no rank
  const char *call = "";
  Backtrace backtrace = {};
  std::string scope = {};       // such as "MPI_COMM_WORLD"
  std::uintptr_t made_at = 0;   // where the program has made that communicator
  std::string awaited = {};     // in the user's terms
  std::string unmatched = {};   // the rank's oldest unexpected message
  std::vector<int> needed = {}; // ranks of its team; any_rank for all of them
  Context collective = no_context;
  Nanoseconds began = 0;
  Nanoseconds renewed = 0;
  const void *wait = nullptr; // tells the waits of a thread's tasks apart

  static constexpr int any_rank = -1;
};

struct ThreadNotes {
  // When the thread has last done anything but wait in vain.
  Nanoseconds moved = 0;
  // Renewals since then, and in all. Unlike the clock, they stand still while the job is stopped.
  unsigned still_ticks = 0;
  std::uint64_t ticks = 0;
  Nanoseconds ticked = 0;
  bool handles_usr1 = false; // its process; only a thread of that can tell
  std::vector<WaitNote> waits;
};

// Each returns how long the wait has lasted, and is called now and then during it.
Nanoseconds note_mpi_wait(Member &member, const char *call, const Awaited &awaited,
                          Nanoseconds waited);
Nanoseconds note_openmp_wait(Member &member, const char *construct);
Nanoseconds note_wait_in_finalize();

// Of the threads that wait now, by their ids.
std::map<pid_t, ThreadNotes> fresh_wait_notes();

} // namespace weft
