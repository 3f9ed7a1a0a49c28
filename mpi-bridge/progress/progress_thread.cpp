#include "progress/progress_thread.h"

#include "base/error.h"
#include "base/thread.h"
#include "host/background.h"
#include "net/network.h"
#include "progress/source.h"
#include "shm/alarm.h"
#include "shm/mailbox.h"

#include <algorithm>
#include <cstdlib>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>

namespace weft {
namespace {

// More work is likely to follow work, so the pauses start short.
constexpr Nanoseconds shortest_pause = 20 * microsecond;
constexpr Nanoseconds longest_pause = millisecond;

std::mutex starting;
pthread_t thread;
const pid_t creator = getpid();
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

// False if a timer is needed.
bool arm_all_sources() {
  const host::BackgroundAccess access(is_depended_on());
  if (!host::BackgroundAccess::may_poll())
    return false;
  std::atomic<bool> &sleeps = shm::own_header().progress_thread_sleeps;
  sleeps.store(true);
  WEFT_PAUSE_POINT("progress_thread.before_arming");
  const bool network_needs_timer = arm_neglected_channels();
  const bool needs_timer = ProgressSource::any([](auto &source) { return source.needs_timer(); }) ||
                           network_needs_timer || Mailbox::has_backlogs() || shm::expects_cancel();
  if (needs_timer)
    sleeps.store(false);
  return !needs_timer;
}

void sleep_until_event(const Nanoseconds *limit) {
  std::array<pollfd, 2> events{
      {{shm::alarm_descriptor(), POLLIN, 0}, {network_descriptor(), POLLIN, 0}}};
  const timespec timeout{0, limit != nullptr ? *limit : 0};
  ppoll(events.data(), events.size(), limit != nullptr ? &timeout : nullptr, nullptr);
  shm::own_header().progress_thread_sleeps.store(false);
  if (events[0].revents != 0)
    shm::silence_alarm();
}

void run_progress_thread() {
  is_progress_thread = true;
  // It never spins on a core that ranks need.
  spin_limit = shortest_spin;
  for (Nanoseconds pause = longest_pause; running.load();) {
    if (make_round()) {
      pause = shortest_pause;
      continue;
    }
    // Arming makes a sender pay for the next wake, so a steady flow is served by the clock.
    const bool has_no_timer = pause == longest_pause && arm_all_sources();
    sleep_until_event(has_no_timer ? nullptr : &pause);
    pause = std::min(2 * pause, longest_pause);
  }
}

} // namespace

bool poll_transports() {
  try {
    const bool flushed = Mailbox::has_backlogs() && Mailbox::flush_backlogs();
    return poll_neglected_channels() || flushed;
  } catch (const std::exception &) {
    fatal("cannot take in a message: %s", current_error().what());
  }
}

void start_progress_thread() {
  if (running.load(std::memory_order_relaxed))
    return;
  const std::lock_guard guard(starting);
  if (running.exchange(true))
    return;
  thread = start_thread("weft-progress", run_progress_thread);
  // A program that exits without MPI_Finalize must not take MPICH away from under it.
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
  if (getpid() == creator)
    pthread_timedjoin_np(thread, nullptr, &deadline);
}

} // namespace weft
