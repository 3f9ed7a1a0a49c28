#include "progress/progress_thread.h"

#include "base/error.h"
#include "base/thread.h"
#include "host/background.h"
#include "host/library_progress.h"
#include "net/network.h"
#include "progress/source.h"
#include "shm/alarm.h"
#include "shm/mailbox.h"

#include <algorithm>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

namespace weft {
namespace {

// More work is likely to follow work, so the pauses start short.
constexpr Nanoseconds shortest_pause = 20 * microsecond;
constexpr Nanoseconds longest_pause = millisecond;
// Each look takes a core from a rank for some microseconds, and most find nothing to do.
constexpr Nanoseconds watch_interval = 10 * millisecond;

std::mutex starting;
pthread_t thread;
pid_t creator;
constinit std::atomic<bool> running = false;

bool is_depended_on() {
  return host::reductions_with_user_operators != 0 &&
         ProgressSource::any([](auto &source) { return source.depends_on_progress_thread(); });
}

bool make_round() {
  const host::BackgroundAccess access(is_depended_on());
  const bool worked = poll_transports();
  return ProgressSource::any([](auto &source) { return source.poll_unattended(); }) || worked;
}

// Returns how soon the thread must look again by the clock.
shm::Pace arm_all_sources() {
  const host::BackgroundAccess access(is_depended_on());
  if (!host::BackgroundAccess::may_poll())
    return shm::Pace::Quick;
  std::atomic<shm::Pace> &published = shm::own_header().progress_pace;
  published.store(shm::Pace::Asleep);
  WEFT_PAUSE_POINT("progress_thread.before_arming");
  shm::Pace pace = arm_neglected_channels() ? shm::Pace::Quick : shm::Pace::Asleep;
  ProgressSource::any([&](auto &source) {
    pace = std::min(pace, source.needs_timer());
    return false;
  });
  if (Mailbox::has_backlogs() || shm::expects_urgent_packet())
    pace = shm::Pace::Quick;
  // A waker that has changed the published pace has also rung the alarm, so its pace stands.
  shm::Pace unchanged = shm::Pace::Asleep;
  published.compare_exchange_strong(unchanged, pace);
  return pace;
}

void watch_sources(Nanoseconds &next_watch) {
  if (now() < next_watch)
    return;
  next_watch = now() + watch_interval;
  ProgressSource::any([](auto &source) {
    source.watch();
    return false;
  });
}

void run_progress_thread() {
  is_progress_thread = true;
  // The progress thread never spins on a core that ranks need.
  spin_limit = shortest_spin;
  Nanoseconds next_watch = 0;
  for (Nanoseconds pause = longest_pause; running.load();) {
    watch_sources(next_watch);
    if (make_round()) {
      pause = shortest_pause;
      continue;
    }
    // Arming makes a sender pay for the next wake, so steady traffic is served by the clock.
    const shm::Pace pace = pause == longest_pause ? arm_all_sources() : shm::Pace::Quick;
    shm::await_alarm(pace == shm::Pace::Asleep
                         ? std::nullopt
                         : std::optional(pace == shm::Pace::Slow ? watch_interval : pause));
    shm::own_header().progress_pace.store(shm::Pace::Quick);
    pause = std::min(2 * pause, longest_pause);
  }
}

} // namespace

bool poll_transports() {
  try {
    if (!is_progress_thread)
      host::drive_library();
    const bool flushed = Mailbox::has_backlogs() && Mailbox::flush_backlogs();
    return poll_neglected_channels() || flushed;
  } catch (const std::exception &) {
    fatal("cannot take in a message: %s", current_error().what());
  }
}

void start_progress_thread() {
  if (running.load(std::memory_order_relaxed) || is_progress_thread)
    return;
  const std::lock_guard guard(starting);
  if (running.exchange(true))
    return;
  creator = getpid();
  shm::open_alarm(network_descriptor());
  thread = start_thread("weft-progress", run_progress_thread);
  // A program that exits without MPI_Finalize must not take MPICH away from under the progress
  // thread.
  static const int registered = std::atexit(stop_progress_thread);
  (void)registered;
}

void stop_progress_thread() {
  const CallPause pause;
  const std::lock_guard guard(starting);
  if (!running.exchange(false) || pthread_equal(thread, pthread_self()) != 0)
    return;
  shm::alarm_progress_thread(process.rank);
  // A forked child has no such thread, and a stuck one must not keep the process from ending.
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 10;
  if (getpid() == creator && pthread_timedjoin_np(thread, nullptr, &deadline) == 0)
    shm::close_alarm();
}

} // namespace weft
