#include "host/ending.h"

#include "host/openmp_view.h"
#include "host/rank.h"
#include "host/stopping.h"
#include "loader/linkage.h"

#include <algorithm>
#include <cstdlib>
#include <fcntl.h>
#include <mpi.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <thread>

namespace weft::ranks {
namespace {

// Set when a rank has ended at a place from which its thread cannot leave the team.
std::atomic<bool> team_is_stuck = false;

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
      std::thread(conclude_job).detach(); // which acts as the process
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

std::array<int, 2> count_unfinished_lines() {
  std::array<int, 2> counts{};
  for (const Rank &rank : local_ranks())
    for (int stream : {1, 2})
      counts[stream - 1] += rank.program.load()->has_unfinished_line(stream);
  return counts;
}

// The launcher drops what is still in a pipe when the job aborts.
void wait_for_launcher() {
  const auto is_unread = [](int descriptor) {
    struct stat file;
    int bytes = 0;
    return fstat(descriptor, &file) == 0 && S_ISFIFO(file.st_mode) &&
           ioctl(descriptor, FIONREAD, &bytes) == 0 && bytes > 0;
  };
  for (int turn = 0; turn < 500 && (is_unread(STDOUT_FILENO) || is_unread(STDERR_FILENO)); ++turn)
    usleep(1000);
}

} // namespace

void Ending::run(const std::function<void()> &start) {
  own_thread_ = gettid();
  const KernelRegistration registration;
  if (sigsetjmp(way_out_, 1) == 0)
    start();
  registration.restore();
}

void Ending::end(Rank &rank, int status) {
  if (is_ending_.exchange(true))
    park();
  status_ = status & 0xff;
  check_mpi_is_over(rank, status_);
  const bool can_return = gettid() == own_thread_ && is_in_serial_part();
  if (can_return) {
#pragma omp taskwait
  }
  Program &program = *rank.program;
  stop_other_threads(program, !can_return);
  program.has_ended = has_ended_ = true;
  if (!can_return)
    end_inside_team();
  set_thread_pointer(home_thread_pointer());
  siglongjmp(way_out_, 1);
}

void write_unfinished_lines(std::array<bool, 2> add_newline) {
  for (const Rank &rank : local_ranks())
    if (const Program *program = rank.program; program && program->write_unfinished_line)
      for (int stream : {1, 2})
        program->write_unfinished_line(stream, add_newline[stream - 1]);
}

void prepare_to_abort() {
  write_unfinished_lines({true, true});
  wait_for_launcher();
}

void end_job(int status, const std::string &message) {
  static std::atomic<bool> is_ending = false;
  if (is_ending.exchange(true))
    park();
  write_unfinished_lines({true, true});
  if (!message.empty())
    dprintf(STDERR_FILENO, "weft: rank %d: %s\n", current_rank()->seat.world_rank, message.c_str());
  wait_for_launcher();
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
  std::array<int, 2> unfinished = count_unfinished_lines();
  PMPI_Allreduce(MPI_IN_PLACE, unfinished.data(), 2, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  write_unfinished_lines({unfinished[0] > 1, unfinished[1] > 1});

  if (worst.is_stuck) {
    // MPI cannot be finalized while a team uses it, but all ranks have done their work.
    wait_for_launcher();
    PMPI_Barrier(MPI_COMM_WORLD);
    end_job(worst.status, "");
  }
  PMPI_Finalize();
  return worst.status;
}

} // namespace weft::ranks

using namespace weft::ranks;

// Only a fatal error in one of the host's libraries comes here. The process must go, and without
// destructors under the ranks that still run.
WEFT_EXPORT void exit(int status) noexcept {
  std::fflush(stdout);
  prepare_to_abort();
  _exit(status);
}
