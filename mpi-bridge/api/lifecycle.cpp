// Starting and ending MPI, and thread communicators made by explicit calls.

#include "api/lifecycle.h"

#include "api/entry.h"
#include "diagnostics/diagnostics.h"
#include "openmp/subsystem.h"
#include "openmp/threadcomm.h"
#include "runtime/parent.h"
#include "runtime/runtime.h"

namespace weft::api {

Runtime &composed_runtime() {
  runtime.compose({&diagnostics_subsystem(), &openmp_subsystem()});
  return runtime;
}

int Init(int *argc, char ***argv) {
  int provided = 0;
  return Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (provided == nullptr || (process.stage != Stage::BeforeInit && !runtime.awaits_mpi_init()))
    return pass_to_host; // which reports the mistake
  composed_runtime().start(argc, argv, required);
  *provided = MPI_THREAD_MULTIPLE;
  return MPI_SUCCESS;
}

int Initialized(int *flag) {
  if (flag == nullptr || !runtime.awaits_mpi_init())
    return pass_to_host;
  *flag = 0;
  return MPI_SUCCESS;
}

int Finalize() { return process.stage == Stage::Running ? runtime.finalize() : pass_to_host; }

int Abort(MPI_Comm comm, int errorcode) {
  prepare_for_failure();
  if (current_rank() == nullptr && !is_weft_handle(comm, MPI_COMM_NULL))
    return pass_to_host;
  // A thread cannot end alone.
  print_message(format("%s: MPI_Abort is called with code %d", caller_name().c_str(), errorcode));
  end_job(errorcode);
}

int X_Threadcomm_init(MPI_Comm comm, int num_threads, MPI_Comm *newthreadcomm) {
  require_running_mpi("MPIX_Threadcomm_init", comm);
  MPI_Comm &result = required(newthreadcomm, "threadcomm");
  result = init_threadcomm(comm, num_threads);
  return MPI_SUCCESS;
}

int X_Threadcomm_start(MPI_Comm threadcomm) {
  require_running_mpi("MPIX_Threadcomm_start");
  start_threadcomm(threadcomm);
  return MPI_SUCCESS;
}

int X_Threadcomm_finish(MPI_Comm threadcomm) {
  finish_threadcomm(threadcomm);
  return MPI_SUCCESS;
}

int X_Threadcomm_free(MPI_Comm *threadcomm) {
  require_running_mpi("MPIX_Threadcomm_free");
  free_threadcomm(required(threadcomm, "threadcomm"));
  *threadcomm = MPI_COMM_NULL;
  return MPI_SUCCESS;
}

void X_Comm_test_threadcomm(Comm & /*comm*/, int *flag) { required(flag, "flag") = 1; }

} // namespace weft::api
