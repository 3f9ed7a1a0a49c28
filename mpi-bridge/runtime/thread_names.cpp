#include "runtime/thread_names.h"

#include "base/error.h"
#include "base/process.h"

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sys/prctl.h>

namespace weft {
namespace {

constinit std::atomic<bool> has_named_a_thread = false;

} // namespace

// The first thread's name is also the process's, so the program's stays in it.
void rename_thread(int rank) {
  char name[64];
  std::snprintf(name, sizeof name, "rank %d %s", rank, program_invocation_short_name);
  prctl(PR_SET_NAME, name); // keeps 15 characters
  rank_in_thread_name = rank;
  has_named_a_thread.store(true, std::memory_order_relaxed);
}

void report_missing_thread_ranks() {
  const char *asked = std::getenv("WEFT_THREADS_ASKED");
  if (asked != nullptr && process.rank == 0 && !has_named_a_thread.load(std::memory_order_relaxed))
    print_message(format("note: %s ran as one rank for each process, not %s: it opened no region "
                         "with the mpi clause. To run an ordinary MPI program on threads, use "
                         "--ranks-as-threads",
                         program_invocation_short_name, asked));
}

} // namespace weft
