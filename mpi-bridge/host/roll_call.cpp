#include "host/roll_call.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/settings.h"
#include "host/mpich.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <thread>
#include <unistd.h>
#include <utility>

namespace weft::host {
namespace {

constexpr const char *signature = "weft";
// MPICH's MPI_Init ends with a barrier, so an answer is usually there at once.
constexpr double seconds_before_asking = 2;
constexpr double seconds_before_warning = 10;
// The highest tag that every MPI allows.
constexpr int roll_call_tag = 32767;

// Ticks that fall while the job is stopped count as one.
constexpr Nanoseconds start_tick = 500 * millisecond;
// Starting takes longer than a wait that a test would allow.
constexpr double shortest_start_limit = 6; // seconds
constinit std::atomic<std::int64_t> start_ticks_left = 0;

void count_start_tick(int /*signal*/) {
  constexpr std::string_view text =
      "weft: MPI_Init has not returned within WEFT_TIMEOUT: another process has ended before it "
      "called MPI_Init, has not called it yet, or cannot be reached\n";
  if (--start_ticks_left > 0)
    return;
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, text.data(), text.size());
  _exit(EXIT_FAILURE);
}

} // namespace

// A signal, since a second thread would slow UCX's start; see ucx_patching.cpp.
StartDeadline::StartDeadline() {
  sigevent event{};
  event.sigev_notify = SIGEV_SIGNAL;
  event.sigev_signo = SIGRTMAX;
  is_set_ = settings.timeout > 0 && timer_create(CLOCK_MONOTONIC, &event, &timer_) == 0;
  if (!is_set_)
    return;
  start_ticks_left = static_cast<std::int64_t>(
      std::clamp(settings.timeout, shortest_start_limit, 1e9) * second / start_tick);
  struct sigaction action{};
  action.sa_handler = count_start_tick;
  action.sa_flags = SA_RESTART;
  sigaction(SIGRTMAX, &action, &previous_);
  // A usual start is over before the first tick.
  const itimerspec ticks{{0, start_tick}, {0, start_tick}};
  timer_settime(timer_, 0, &ticks, nullptr);
}

StartDeadline::~StartDeadline() {
  if (!is_set_)
    return;
  timer_delete(timer_);
  // Ignoring the signal drops a tick that is still pending.
  std::signal(SIGRTMAX, SIG_IGN);
  sigaction(SIGRTMAX, &previous_, nullptr);
}

RollCall::RollCall() : store_(LauncherStore::open()) {
  if (store_)
    store_->publish(signature, "1");
}

void RollCall::explain_silence(int silent, double seconds) const {
  if (!store_)
    warn("process %d has not answered within %g s of MPI_Init. If it is not linked with Weft, as "
         "all programs of a job must be, it never will; WEFT_TIMEOUT ends such a wait",
         silent, seconds);
  else if (!store_->look_up(signature, silent))
    fatal("process %d is not linked with Weft, as all programs of a job must be", silent);
}

// Each process hears from the one before it, so some process notices each one that is missing.
void RollCall::call() const {
  if (process.size == 1)
    return;
  const int previous = (process.rank + process.size - 1) % process.size;
  std::array<MPI_Request, 2> requests{};
  check(mpich.Irecv(nullptr, 0, MPI_BYTE, previous, roll_call_tag, MPI_COMM_WORLD, &requests[0]));
  check(mpich.Isend(nullptr, 0, MPI_BYTE, (process.rank + 1) % process.size, roll_call_tag,
                    MPI_COMM_WORLD, &requests[1]));
  const double patience = store_ ? seconds_before_asking : seconds_before_warning;
  const double limit = std::max(settings.timeout, shortest_start_limit);
  bool is_explained = false;
  // A long gap counts little, so that a job may be stopped and continued meanwhile.
  Nanoseconds last_look = now();
  for (Nanoseconds waited = 0, nap = microsecond;; nap = std::min(2 * nap, millisecond)) {
    int done = 0;
    check(mpich.Test(&requests[0], &done, MPI_STATUS_IGNORE));
    if (done != 0)
      break;
    const double seconds = static_cast<double>(waited) / second;
    if (seconds > patience && !std::exchange(is_explained, true))
      explain_silence(previous, patience);
    if (settings.timeout > 0 && seconds > limit)
      fatal("process %d has not answered within WEFT_TIMEOUT of MPI_Init: it is not linked with "
            "Weft, as all programs of a job must be, or cannot be reached",
            previous);
    std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
    const Nanoseconds before = std::exchange(last_look, now());
    waited += std::min(last_look - before, 100 * millisecond);
  }
  check(mpich.Wait(&requests[1], MPI_STATUS_IGNORE));
}

} // namespace weft::host
