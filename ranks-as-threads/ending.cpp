#include "ending.h"

#include "linkage.h"
#include "openmp_view.h"
#include "rank.h"

#include <algorithm>
#include <cstdlib>
#include <cxxabi.h>
#include <fcntl.h>
#include <mpi.h>
#include <omp.h>
#include <utility>

namespace weft::ranks {
namespace {

// Set when a rank has ended at a place from which its thread cannot leave the team.
std::atomic<bool> team_is_stuck = false;

// A child of vfork still sees its parent's current_rank.
const pid_t job_process = getpid();

[[noreturn]] void park() {
  for (;;)
    pause();
}

[[noreturn]] void end_inside_team() {
  using namespace std::chrono_literals;
  const auto has_ended = [](const Rank &rank) { return rank.ending.has_ended(); };
  bool concludes = !team_is_stuck.exchange(true);
  for (;; std::this_thread::sleep_for(1ms)) {
    // Other ranks may still need this one's last messages.
    int found;
    PMPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    if (concludes && std::ranges::all_of(local_ranks(), has_ended)) {
      concludes = false;
      current_rank = nullptr; // so that the new thread acts as the process
      std::thread(conclude_job).detach();
    }
  }
}

void check_mpi_is_over(const Rank &rank, int status) {
  const MpiLifecycle::Phase phase = rank.mpi.phase;
  const std::string ended = "ended with status " + std::to_string(status);
  if (phase == MpiLifecycle::Phase::Initialized)
    end_job(status ? status : 1, ended + " before MPI_Finalize");
  if (phase == MpiLifecycle::Phase::Fresh && !all_ranks_skip_mpi(status == 0))
    end_job(status ? status : 1, ended + " before MPI_Init");
}

int add_exit_handler(void (*function)(void *), void *argument, void *owner) {
  if (!current_rank)
    return abi::__cxa_atexit(function, argument, owner);
  current_rank->ending.at_exit([=](int) { function(argument); });
  return 0;
}

int add_status_handler(void (*function)(int, void *), void *argument) {
  if (!current_rank)
    return on_exit(function, argument);
  current_rank->ending.at_exit([=](int status) { function(status, argument); });
  return 0;
}

int add_thread_exit_handler(void (*function)(void *), void *argument, void *owner) {
  if (current_rank && current_rank->ending.at_thread_exit([=](int) { function(argument); }))
    return 0;
  return abi::__cxa_thread_atexit(function, argument, owner);
}

[[noreturn]] void exit_at_once(int status) {
  if (current_rank && getpid() == job_process)
    current_rank->ending.end(status, false);
  _exit(status);
}

} // namespace

void Ending::bind(Image &image) {
  image.rebind("__cxa_atexit", add_exit_handler);
  image.rebind("on_exit", add_status_handler);
  image.rebind("__cxa_thread_atexit", add_thread_exit_handler);
  image.rebind("_exit", exit_at_once);
  image.rebind("_Exit", exit_at_once);
}

void Ending::run(const std::function<int()> &main) {
  own_thread_ = std::this_thread::get_id();
  if (sigsetjmp(way_out_, 1) == 0)
    end(main(), true);
}

void Ending::end(int status, bool runs_handlers) {
  const std::thread::id self = std::this_thread::get_id();
  if (std::thread::id first; !ending_thread_.compare_exchange_strong(first, self) && first != self)
    park();
  if (runs_handlers) {
    if (self == own_thread_)
      run_handlers(thread_exit_handlers_, status);
    run_handlers(exit_handlers_, status);
    if (!std::exchange(destructors_ran_, true))
      current_rank->image.run_destructors();
  }
  status_ = status & 0xff;
  check_mpi_is_over(*current_rank, status_);
  has_ended_ = true;
  if (self == own_thread_ && omp_get_level() == hidden_teams.all && !omp_in_explicit_task())
    siglongjmp(way_out_, 1);
  end_inside_team();
}

void Ending::at_exit(Handler handler) {
  const std::lock_guard lock(mutex_);
  exit_handlers_.push_back(std::move(handler));
}

bool Ending::at_thread_exit(Handler handler) {
  if (std::this_thread::get_id() != own_thread_)
    return false;
  thread_exit_handlers_.push_back(std::move(handler));
  return true;
}

// A handler may add another, or call exit.
void Ending::run_handlers(std::vector<Handler> &handlers, int status) {
  for (std::unique_lock lock(mutex_); !handlers.empty(); lock.lock()) {
    const Handler handler = std::move(handlers.back());
    handlers.pop_back();
    lock.unlock();
    handler(status);
  }
}

void prepare_to_abort() {
  static std::once_flag once;
  std::call_once(once, [] {
    Output::write_unfinished_lines({true, true});
    // Unlike fflush(NULL), this does not wait for a stream that another rank is reading.
    fcloseall();
    Output::wait_for_launcher();
  });
}

void end_job(int status, const std::string &message) {
  static std::atomic<bool> is_ending = false;
  if (is_ending.exchange(true))
    park();
  if (!message.empty())
    dprintf(STDERR_FILENO, "weft: rank %d: %s\n", current_rank->world_rank, message.c_str());
  prepare_to_abort();
  // MPICH would say that the program called MPI_Abort.
  if (const int nowhere = open("/dev/null", O_WRONLY); nowhere >= 0)
    dup2(nowhere, STDERR_FILENO);
  PMPI_Abort(MPI_COMM_WORLD, status);
  _exit(status);
}

int conclude_job() {
  struct {
    int status = 0, is_stuck = team_is_stuck;
  } worst;
  for (const Rank &rank : local_ranks())
    worst.status = std::max(worst.status, rank.ending.status());
  PMPI_Allreduce(MPI_IN_PLACE, &worst, 2, MPI_INT, MPI_MAX, MPI_COMM_WORLD);

  // Output that lacks its last newline stays as it is, unless it would run into another rank's.
  std::array<int, 2> unfinished = Output::count_unfinished_lines();
  PMPI_Allreduce(MPI_IN_PLACE, unfinished.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  Output::write_unfinished_lines({unfinished[0] > 1, unfinished[1] > 1});

  if (worst.is_stuck) {
    // MPI cannot be finalized while a team uses it, but all ranks have done their work.
    prepare_to_abort();
    PMPI_Barrier(MPI_COMM_WORLD);
    end_job(worst.status, "");
  }
  PMPI_Finalize();
  return worst.status;
}

} // namespace weft::ranks

using namespace weft::ranks;

WEFT_REPLACES void exit(int status) noexcept {
  const void *caller = __builtin_return_address(0);
  const auto is_caller = [&](const char *library) { return lies_in_library(caller, library); };
  // A fatal error: the process must go, and without destructors under the ranks that still run.
  if (!local_ranks().empty() &&
      std::ranges::any_of(std::array{"libmpi.", "libmpich.", "libweft.", "libomp."}, is_caller)) {
    prepare_to_abort();
    _exit(status);
  }
  if (current_rank)
    current_rank->ending.end(status, true);
  WEFT_HIDDEN(exit)(status);
  __builtin_unreachable();
}
