#include "p2p/progress_thread.h"

#include "base/machine.h"
#include "p2p/progress.h"

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <pthread.h>
#include <unistd.h>

namespace weft {
namespace {

// It pauses briefly after it has found work, and ever longer while it finds none.
constexpr Nanoseconds shortest_pause = 20 * microsecond;
constexpr Nanoseconds longest_alert_pause = 500 * microsecond;
constexpr Nanoseconds longest_pause = 4 * millisecond;

std::mutex starting;
pthread_t thread;
const pid_t creator = getpid();
constinit std::atomic<bool> running = false;
constinit std::atomic<int> alerts = 0;
constinit Doorbell bell;

// Standing in for a rank whose threads are busy with OpenMP is part of the integration.
bool may_stand_in(const Endpoint &endpoint) {
  return !endpoint.lock.is_kept() && (settings.openmp_integration || !endpoint.shared.load());
}

bool make_round() {
  bool worked = progress_elsewhere();
  for (Endpoint *endpoint = Endpoint::newest(); endpoint != nullptr;
       endpoint = endpoint->next_created)
    if (may_stand_in(*endpoint) && progress_alone(*endpoint)) {
      endpoint->wake();
      worked = true;
    }
  return worked;
}

void *take_care(void * /*unused*/) {
  // It never spins on a core that ranks need.
  spin_limit = shortest_spin;
  for (Nanoseconds pause = shortest_pause; running.load();) {
    if (make_round()) {
      pause = shortest_pause;
      continue;
    }
    bell.arm();
    if (running.load())
      bell.sleep(pause);
    pause = std::min(pause + pause / 2, alerts.load() != 0 ? longest_alert_pause : longest_pause);
  }
  return nullptr;
}

} // namespace

void start_progress_thread() {
  if (running.load(std::memory_order_relaxed))
    return;
  const std::lock_guard guard(starting);
  if (running.exchange(true))
    return;
  // Signals are for the program's own threads.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL})
    sigdelset(&all, fault);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int failure = pthread_create(&thread, nullptr, take_care, nullptr);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure != 0)
    fatal("cannot start a thread: %s; check `ulimit -u` and `ulimit -v`", strerror(failure));
  pthread_setname_np(thread, "weft-progress");
  let_run_on_all_usable_cpus(thread);
  // A program that exits without MPI_Finalize must not take MPICH away from under it.
  static const int registered = std::atexit(stop_progress_thread);
  (void)registered;
}

void stop_progress_thread() {
  const CallPause pause;
  const std::lock_guard guard(starting);
  if (!running.exchange(false) || pthread_equal(thread, pthread_self()) != 0)
    return;
  bell.ring();
  // A forked child has no such thread, and a stuck one must not keep the process from ending.
  timespec deadline{};
  clock_gettime(CLOCK_REALTIME, &deadline);
  deadline.tv_sec += 10;
  if (getpid() == creator)
    pthread_timedjoin_np(thread, nullptr, &deadline);
}

ProgressAlert::ProgressAlert() {
  alerts.fetch_add(1);
  start_progress_thread();
}

ProgressAlert::~ProgressAlert() { alerts.fetch_sub(1); }

} // namespace weft
