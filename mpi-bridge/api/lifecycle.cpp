// Starting and ending MPI, and thread communicators made by explicit calls.

#include "runtime/lifecycle.h"

#include "api/entry.h"
#include "runtime/parent.h"
#include "runtime/threadcomm.h"

#include <unistd.h>

namespace weft::api {

int Init(int *argc, char ***argv) {
  int provided = 0;
  return initialize(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (provided == nullptr)
    return mpich.Init_thread(argc, argv, required, provided); // MPICH reports it
  return initialize(argc, argv, required, provided);
}

int Finalize() { return finalize(); }

int Abort(MPI_Comm comm, int errorcode) {
  if (current_rank() == nullptr && !is_weft_handle(comm, MPI_COMM_NULL))
    return mpich.Abort(comm, errorcode);
  // A thread cannot end alone.
  mpich.Abort(MPI_COMM_WORLD, errorcode);
  _exit(errorcode); // MPICH may return once it has told the launcher
}

int X_Threadcomm_init(MPI_Comm comm, int num_threads, MPI_Comm *newthreadcomm) {
  require_running_mpi("MPIX_Threadcomm_init");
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
