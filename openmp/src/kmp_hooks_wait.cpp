// Polling the library from libomp's wait loops, and sleeping for it.

#include "kmp_crew.h"
#include "kmp_hooks_internal.h"

#include <ctime>
#include <pthread.h>
#include <utility>

// The library may call wake at any later time, even when the thread is gone, so
// a sleeper is never freed; it passes to another thread.
struct kmp_hooks_sleeper {
  // Taken before the thread's suspend mutex.
  pthread_mutex_t lock;
  kmp_info_t *thread; // during a sleep scope; written under `lock`
  bool woken;         // while `thread` is set, under its suspend mutex
  int64_t limit_ns;
  kmp_hooks_sleeper *next_retired;
};

namespace {

// Nothing wakes a thread for a parked task of another context, or for a guest.
constexpr int64_t longest_sleep_with_parked_ns = 100'000;
// Nor is it sure to be woken for a task of its own in another thread's queue.
constexpr int64_t longest_sleep_with_tasks_ns = 1'000'000;

// libomp's taskwait never yields, which starves a peer on the same core.
constexpr uint64_t turns_before_yielding = 256;

constexpr unsigned spins_before_giving_way = 64;

pthread_mutex_t retired_lock = PTHREAD_MUTEX_INITIALIZER;
kmp_hooks_sleeper *retired;

kmp_hooks_sleeper *sleeper_of(kmp_info_t *thread) {
  kmp_hooks_sleeper *&sleeper = thread->th.th_hooks.sleeper;
  if (sleeper)
    return sleeper;
  pthread_mutex_lock(&retired_lock);
  sleeper = retired;
  if (sleeper)
    retired = sleeper->next_retired;
  pthread_mutex_unlock(&retired_lock);
  if (!sleeper) {
    sleeper = static_cast<kmp_hooks_sleeper *>(
        __kmp_allocate(sizeof(kmp_hooks_sleeper)));
    pthread_mutex_init(&sleeper->lock, nullptr);
  }
  return sleeper;
}

void set_sleeping_thread(kmp_hooks_sleeper *sleeper, kmp_info_t *thread) {
  pthread_mutex_lock(&sleeper->lock);
  sleeper->thread = thread;
  sleeper->woken = false;
  pthread_mutex_unlock(&sleeper->lock);
}

// Such a sleep ends only with a store to the barrier's flag.
bool sleeps_in_hardware() {
#if KMP_HAVE_MWAIT || KMP_HAVE_UMWAIT
  return __kmp_mwait_enabled || __kmp_umwait_enabled;
#else
  return false;
#endif
}

int64_t at_most(int64_t limit, int64_t bound) {
  return limit < 0 || limit > bound ? bound : limit;
}

// Returns true if the thread should sleep at once.
bool follow_advice(kmp_hooks_wait_t construct, const void *place) {
  kmp_lending_advice_t advice = __kmp_lending->idle(construct, place);
  // The wait loop of a barrier may be about to yield.
  bool in_barrier =
      construct == kmp_hooks_wait_barrier || construct == kmp_hooks_wait_join;
  if (advice != kmp_lending_keep && !(in_barrier && KMP_TRY_YIELD_OVERSUB))
    __kmp_yield();
  return advice == kmp_lending_sleep;
}

// A worker between regions leaves the library to the primary thread.
bool polls_library(const kmp_hooks_thread &hooks) {
  const kmp_seat *seat = hooks.own_seat;
  return hooks.context || (__kmp_hooks_poll_everywhere &&
                           !(seat && seat->joining && seat->thread_num != 0));
}

timespec from_now(int64_t nanoseconds) {
  constexpr int64_t per_second = 1'000'000'000;
  timespec time;
  clock_gettime(CLOCK_REALTIME, &time); // the clock of libomp's condition
  int64_t fraction = time.tv_nsec + nanoseconds % per_second;
  time.tv_sec += nanoseconds / per_second + fraction / per_second;
  time.tv_nsec = fraction % per_second;
  return time;
}

} // namespace

bool __kmp_hooks_poll(kmp_info_t *thread, kmp_hooks_wait_t construct,
                      uint64_t turn) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  if (!polls_library(hooks) || hooks.polling)
    return false;
  hooks.polling = true;
  bool worked = __kmp_hooks->poll(construct, turn) != 0;
  hooks.polling = false;
  return worked;
}

bool kmp_hooks_waiter::poll(kmp_info_t *thread, kmp_hooks_wait_t construct) {
  if (unsigned count = thread->th.th_hooks.other_work;
      std::exchange(other_work, count) != count)
    quiet_turns = 0;
  return __kmp_hooks_poll(thread, construct, quiet_turns++);
}

kmp_lending_turn_t kmp_hooks_waiter::give_way(kmp_info_t *thread) {
  thread->th.th_hooks.has_worked |= !std::exchange(has_given_way, true);
  return __kmp_crew_give_way(thread, watched, seen);
}

bool kmp_hooks_waiter::attend(kmp_info_t *thread, kmp_hooks_wait_t construct) {
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  // Most waits in a crew end as soon as the other members have run.
  if (hooks.member && !has_given_way &&
      give_way(thread) != kmp_lending_none_ready)
    return true;
  if (do_duties(thread, construct) ||
      (hooks.member && give_way(thread) == kmp_lending_worked))
    return true;

  const kmp_seat *seat = hooks.own_seat;
  if (!seat)
    return false;
  bool in_barrier = construct == kmp_hooks_wait_barrier;
  if (UNLIKELY(__kmp_lending != nullptr) && !hooks.polling) {
    was_idle = true;
    must_sleep = follow_advice(in_barrier && seat->joining ? kmp_hooks_wait_join
                                                           : construct,
                               thread->th.th_ident) ||
                 hooks.was_guest;
  }
  if (!in_barrier && !seat->running && turns > turns_before_yielding)
    KMP_YIELD(TRUE);
  return false;
}

bool kmp_hooks_waiter::do_duties(kmp_info_t *thread,
                                 kmp_hooks_wait_t construct) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  // A thread that entered its region before the library registered has no seat,
  // but may run a task that has one.
  if (!seat)
    return poll(thread, construct);
  if (construct == kmp_hooks_wait_barrier && seat->joining) {
    construct = kmp_hooks_wait_join;
    // In the thread pool, the worker's join is certainly over.
    if (TCR_4(thread->th.th_in_pool))
      __kmp_hooks_act_for(thread, nullptr);
  }
  uint64_t turn = turns++;
  bool worked = poll(thread, construct);
  worked |= __kmp_hooks_switch_in_wait(thread, construct, turn);
  return worked;
}

void kmp_hooks_waiter::attend_in_spin(bool may_switch) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  if (!thread)
    return;
  uint64_t turn = turns++;
  poll(thread, kmp_hooks_wait_other);
  // No scheduling point, unless a parked task may be what holds up the loop.
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (may_switch && seat && seat->parked && seat->pins == 0)
    __kmp_hooks_switch_in_wait(thread, kmp_hooks_wait_other, turn);
  // The member that it waits for may be carried on this processor.
  if (give_way(thread) == kmp_lending_none_ready &&
      turn >= turns_before_yielding && __kmp_crew_is_running(thread))
    __kmp_yield();
}

void __kmp_hooks_may_spin(int gtid) {
  if (gtid >= 0 && __kmp_threads[gtid]->th.th_hooks.member &&
      ++__kmp_threads[gtid]->th.th_hooks.spins % spins_before_giving_way == 0)
    __kmp_crew_give_way(__kmp_threads[gtid], nullptr, 0);
}

void kmp_hooks_waiter::attend_in_lock_retry() {
  attend_in_spin(false);
  if (kmp_info_t *thread = __kmp_hooks_this_thread())
    __kmp_hooks_switch_with_borrowed(thread);
}

void kmp_hooks_sleep_scope::begin(kmp_info_t *thread) {
  if (sleeps_in_hardware()) {
    allowed = false;
    return;
  }
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  __kmp_suspend_initialize_thread(thread);
  sleeper = sleeper_of(thread);
  set_sleeping_thread(sleeper, thread);
  int64_t limit = polls_library(hooks) ? __kmp_hooks->sleep_begin(sleeper) : -1;
  allowed = limit != 0;
  const kmp_seat *seat = hooks.own_seat;
  if (seat && (seat->parked || __kmp_crew_is_running(thread)))
    limit = at_most(limit, longest_sleep_with_parked_ns);
  else if (seat && KMP_ATOMIC_LD_RLX(&seat->live_tasks))
    limit = at_most(limit, longest_sleep_with_tasks_ns);
  sleeper->limit_ns = limit;
}

void kmp_hooks_sleep_scope::end() { set_sleeping_thread(sleeper, nullptr); }

bool __kmp_hooks_sleep(kmp_info_t *thread) {
  const kmp_hooks_sleeper *sleeper = thread->th.th_hooks.sleeper;
  if (!sleeper || !sleeper->thread)
    return false;
  if (sleeper->woken)
    return true;
  // The wait loop looks again whatever the outcome.
  pthread_cond_t *condition = &thread->th.th_suspend_cv.c_cond;
  pthread_mutex_t *mutex = &thread->th.th_suspend_mx.m_mutex;
  if (sleeper->limit_ns < 0) {
    pthread_cond_wait(condition, mutex);
  } else {
    timespec deadline = from_now(sleeper->limit_ns);
    pthread_cond_timedwait(condition, mutex, &deadline);
  }
  return true;
}

void __kmp_hooks_wake(void *handle) {
  auto *sleeper = static_cast<kmp_hooks_sleeper *>(handle);
  pthread_mutex_lock(&sleeper->lock);
  if (kmp_info_t *thread = sleeper->thread) {
    __kmp_lock_suspend_mx(thread);
    sleeper->woken = true;
    __kmp_unlock_suspend_mx(thread);
    pthread_cond_signal(&thread->th.th_suspend_cv.c_cond);
  }
  pthread_mutex_unlock(&sleeper->lock);
}

void __kmp_hooks_retire_sleeper(kmp_info_t *thread) {
  kmp_hooks_sleeper *sleeper = thread->th.th_hooks.sleeper;
  if (!sleeper)
    return;
  pthread_mutex_lock(&retired_lock);
  sleeper->next_retired = retired;
  retired = sleeper;
  pthread_mutex_unlock(&retired_lock);
}
