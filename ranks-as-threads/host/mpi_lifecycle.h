// MPI_Init, MPI_Finalize and their queries, for each rank. The process's own come before and after
// the team.

#pragma once

#include <atomic>
#include <sys/types.h>

namespace weft::ranks {

struct MpiLifecycle {
  enum class Phase { Fresh, Initialized, Finalized };

  std::atomic<Phase> phase = Phase::Fresh;
  int thread_level = 0;
  pid_t main_thread = 0;
};

void start_process_mpi(int *argc, char ***argv);

// For a rank that ends without MPI_Init. Returns whether all ranks do; if it is not `patient`, it
// waits only briefly for the others.
bool all_ranks_skip_mpi(bool patient);

} // namespace weft::ranks
