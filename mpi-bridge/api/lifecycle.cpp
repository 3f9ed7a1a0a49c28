// Starting and ending MPI, and thread communicators made by explicit calls.

#include "api/lifecycle.h"

#include "api/dynamic_processes.h"
#include "api/entry.h"
#include "comm/error_handler.h"
#include "comm/program.h"
#include "diagnostics/diagnostics.h"
#include "host/dynamic_processes.h"
#include "net/backends/backends.h"
#include "openmp/hooks.h"
#include "openmp/subsystem.h"
#include "openmp/threadcomm.h"
#include "runtime/program_ranks.h"

namespace weft::api {
namespace {

// A session may outlast MPI_Finalize, and a program may have sessions alone.
void finalize_rank_at_exit() {
  const Rank *rank = rank_of_process();
  if (rank != nullptr && rank->program->process_id == getpid() && rank->sessions.empty() &&
      rank->program->stage != Stage::Running)
    runtime.finalize();
}

// Answers for the calling thread's rank, if that runs a program of its own.
template <class Ask> int answer_for_program(int *result, Ask ask) {
  const Program *program = own_program();
  if (program == nullptr || result == nullptr)
    return pass_to_host;
  *result = ask(*program);
  return MPI_SUCCESS;
}

} // namespace

Runtime &composed_runtime() {
  runtime.compose({&diagnostics_subsystem(), &openmp_subsystem()});
  return runtime;
}

void become_expected_rank(int *argc, char ***argv) {
  if (!expects_one_rank)
    return;
  static std::once_flag once;
  std::call_once(once, [=] {
    const auto setting = net::shrink_idle_library();
    composed_runtime().start(argc, argv, MPI_THREAD_MULTIPLE);
    open_program_ranks(1, AddressSpace::Own);
    if (openmp != nullptr)
      openmp->poll_everywhere(); // its threads are the rank without having a context
    if (host::has_parent_job())
      keep_library_moving();
    std::atexit(finalize_rank_at_exit);
  });
  join_program_rank(0);
}

int Init(int *argc, char ***argv) {
  int provided = 0;
  return Init_thread(argc, argv, MPI_THREAD_SINGLE, &provided);
}

int Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (provided == nullptr)
    return pass_to_host; // which reports the mistake
  become_expected_rank(argc, argv);
  if (joined_rank != nullptr) {
    initialize_program_rank(*joined_rank, required);
    return Query_thread(provided);
  }
  if (process.stage != Stage::BeforeInit && !runtime.awaits_mpi_init())
    return pass_to_host;
  composed_runtime().start(argc, argv, required);
  *provided = MPI_THREAD_MULTIPLE;
  return MPI_SUCCESS;
}

int Initialized(int *flag) {
  if (flag == nullptr || !runtime.awaits_mpi_init())
    return answer_for_program(flag, [](auto &own) { return own.stage != Stage::BeforeInit; });
  *flag = 0;
  return MPI_SUCCESS;
}

int Finalized(int *flag) {
  return answer_for_program(flag, [](auto &own) { return own.stage == Stage::Finalized; });
}

int Query_thread(int *provided) {
  return answer_for_program(provided, [](auto &own) { return own.thread_level; });
}

int Is_thread_main(int *flag) {
  return answer_for_program(flag, [](auto &own) { return own.main_thread == pthread_self(); });
}

int Finalize() {
  if (Rank *const rank = joined_rank) {
    finalize_program_rank(*rank);
    if (rank != rank_of_process() || !rank->sessions.empty())
      return MPI_SUCCESS;
  }
  return process.stage == Stage::Running ? runtime.finalize() : pass_to_host;
}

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

void X_Comm_test_threadcomm(Comm &comm, int *flag) {
  required(flag, "flag") = comm.owner.program == nullptr ? 1 : 0;
}

} // namespace weft::api
