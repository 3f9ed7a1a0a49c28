#include "host/mpi_lifecycle.h"

#include "host/bridge.h"
#include "host/rank.h"
#include "loader/launch.h"
#include "loader/linkage.h"

#include <algorithm>
#include <chrono>
#include <mpi.h>
#include <thread>

namespace weft::ranks {
namespace {

using Phase = MpiLifecycle::Phase;

// Every rank answers once, in MPI_Init or at its end, so that none waits for one that has gone.
MPI_Request answer_roll_call(int *uses_mpi) {
  MPI_Request request;
  PMPI_Iallreduce(MPI_IN_PLACE, uses_mpi, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD, &request);
  return request;
}

int initialize(Rank &rank, const char *call, int required, int *provided) {
  if (rank.mpi.phase != Phase::Fresh)
    end_job(1, std::string(call) + ": MPI was initialized before; a rank may do that only once");
  rank.mpi.thread_level = std::clamp<int>(required, MPI_THREAD_SINGLE, MPI_THREAD_MULTIPLE);
  rank.mpi.main_thread = gettid();
  if (provided)
    *provided = rank.mpi.thread_level;
  notify_debugger(*origin); // of what the rank has loaded with dlopen
  int uses_mpi = 1;
  MPI_Request request = answer_roll_call(&uses_mpi);
  const int error = PMPI_Wait(&request, MPI_STATUS_IGNORE);
  rank.mpi.phase = Phase::Initialized;
  return error;
}

int reply(int *result, int value) {
  *result = value;
  return MPI_SUCCESS;
}

} // namespace

void start_process_mpi(int *argc, char ***argv) {
  int provided;
  if (PMPI_Init_thread(argc, argv, MPI_THREAD_MULTIPLE, &provided) != MPI_SUCCESS)
    refuse("MPI did not start");
}

bool all_ranks_skip_mpi(bool patient) {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + 1s;
  int uses_mpi = 0, done = 0;
  MPI_Request request = answer_roll_call(&uses_mpi);
  if (patient)
    return PMPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS && !uses_mpi;
  while (PMPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done &&
         steady_clock::now() < deadline)
    std::this_thread::sleep_for(200us);
  return done && !uses_mpi;
}

} // namespace weft::ranks

using namespace weft::ranks;

// Outside a rank, and for a null result, which MPI must report, each call is libweft's.

WEFT_EXPORT int PMPI_Init(int *argc, char ***argv) {
  if (!current_rank())
    return WEFT_HIDDEN(PMPI_Init)(argc, argv);
  return initialize(*current_rank(), "MPI_Init", MPI_THREAD_SINGLE, nullptr);
}

WEFT_EXPORT int PMPI_Init_thread(int *argc, char ***argv, int required, int *provided) {
  if (!current_rank())
    return WEFT_HIDDEN(PMPI_Init_thread)(argc, argv, required, provided);
  return initialize(*current_rank(), "MPI_Init_thread", required, provided);
}

WEFT_EXPORT int PMPI_Finalize() {
  if (!current_rank())
    return WEFT_HIDDEN(PMPI_Finalize)();
  if (const Phase phase = current_rank()->mpi.phase; phase != Phase::Initialized)
    end_job(1, phase == Phase::Fresh ? "MPI_Finalize: called before MPI_Init"
                                     : "MPI_Finalize: called a second time");
  const int error = ompx_mpi_finalize_rank();
  current_rank()->mpi.phase = Phase::Finalized;
  return error;
}

WEFT_EXPORT int PMPI_Initialized(int *flag) {
  return current_rank() && flag ? reply(flag, current_rank()->mpi.phase != Phase::Fresh)
                                : WEFT_HIDDEN(PMPI_Initialized)(flag);
}

WEFT_EXPORT int PMPI_Finalized(int *flag) {
  return current_rank() && flag ? reply(flag, current_rank()->mpi.phase == Phase::Finalized)
                                : WEFT_HIDDEN(PMPI_Finalized)(flag);
}

WEFT_EXPORT int PMPI_Query_thread(int *provided) {
  return current_rank() && provided ? reply(provided, current_rank()->mpi.thread_level)
                                    : WEFT_HIDDEN(PMPI_Query_thread)(provided);
}

WEFT_EXPORT int PMPI_Is_thread_main(int *flag) {
  return current_rank() && flag ? reply(flag, current_rank()->mpi.main_thread == gettid())
                                : WEFT_HIDDEN(PMPI_Is_thread_main)(flag);
}

WEFT_EXPORT int PMPI_Abort(MPI_Comm comm, int code) {
  prepare_to_abort();
  WEFT_HIDDEN(PMPI_Abort)(comm, code);
  _exit(code); // MPICH may return once it has told the launcher
}

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define WEFT_ALIAS(name) WEFT_EXPORT decltype(name) name __attribute__((alias("P" #name)))
WEFT_ALIAS(MPI_Init);
WEFT_ALIAS(MPI_Init_thread);
WEFT_ALIAS(MPI_Finalize);
WEFT_ALIAS(MPI_Initialized);
WEFT_ALIAS(MPI_Finalized);
WEFT_ALIAS(MPI_Query_thread);
WEFT_ALIAS(MPI_Is_thread_main);
WEFT_ALIAS(MPI_Abort);
