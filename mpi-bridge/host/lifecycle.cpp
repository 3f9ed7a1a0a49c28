#include "host/lifecycle.h"

#include "base/process.h"
#include "host/gpu.h"
#include "host/mpich.h"
#include "host/node.h"
#include "host/roll_call.h"

#include <fcntl.h>
#include <unistd.h>

namespace weft::host {
namespace {

class AbortThroughLibrary final : public JobControl {
  void end_job(int status) override {
    if (process.stage == Stage::Running && process.size > 1)
      abort_job(status);
  }
};

void describe_process() {
  check(mpich.Comm_rank(MPI_COMM_WORLD, &process.rank));
  check(mpich.Comm_size(MPI_COMM_WORLD, &process.size));
  check(mpich.Comm_dup(MPI_COMM_SELF, &process.self));
  check(mpich.Comm_set_errhandler(process.self, MPI_ERRORS_RETURN));
}

} // namespace

void start_library(int *argc, char ***argv, int required) {
  static constinit AbortThroughLibrary job_control;
  const NodeCollectives node_collectives(required);
  int provided = 0;
  const RollCall roll;
  {
    const StartDeadline deadline;
    check(mpich.Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided));
  }
  describe_process();
  process.stage = Stage::Running;
  end_jobs_through(job_control);
  if (provided != MPI_THREAD_MULTIPLE)
    fatal("the MPI library in use does not provide MPI_THREAD_MULTIPLE, which Weft needs");
  roll.call();
  look_for_gpu();
  discover_node(node_collectives);
}

int finalize_library() {
  if (process.self != MPI_COMM_NULL)
    check(mpich.Comm_free(&process.self));
  return mpich.Finalize();
}

bool is_library_initialized() {
  int initialized = 0;
  mpich.Initialized(&initialized);
  return initialized != 0;
}

void abort_job(int status) {
  // MPICH would say that the program called MPI_Abort, and name the process as the rank.
  if (const int nowhere = open("/dev/null", O_WRONLY | O_CLOEXEC); nowhere >= 0)
    dup2(nowhere, STDERR_FILENO);
  mpich.Abort(MPI_COMM_WORLD, status);
  _exit(status); // MPICH may return once it has told the launcher
}

} // namespace weft::host
