#include "kmp_crew.h"

#include "kmp_hooks_internal.h"
#include "kmp_processor.h"
#include "kmp_thread_state.h"

#include <cstdlib>
#include <linux/futex.h>
#include <utility>

namespace {

constexpr auto relaxed = std::memory_order_relaxed;

// Signal handlers run there.
constexpr size_t idle_stack_size = size_t{256} << 10;

struct carrier;

// Code that a carrier can take up.
struct runnable {
  kmp_registers registers;
  void *thread_pointer;
  kmp_floating_point floating_point;
};

// A kernel thread. Only the code that it carries uses this.
struct carrier {
  runnable idle;             // what it runs when it has no member
  kmp_crew_member *resident; // null for a thread of the library
  kmp_crew_member *previous; // to be released once its registers are saved
  bool has_worked;
};

enum class state : int { running, suspended, vacant };

} // namespace

// Never freed, since carriers look at all members without a lock.
struct alignas(CACHE_LINE) kmp_crew_member : runnable {
  // Whoever changes `now` from suspended to running owns the member. That
  // acquires what the release in finish_switch published.
  std::atomic<state> now;
  std::atomic<uint32_t> seen;
  std::atomic<const uint32_t *> watched;
  std::atomic<carrier *> carried_by; // last
  std::atomic<unsigned> suspensions;
  std::atomic<bool> is_guest;
  // Only its own kernel thread may take it.
  std::atomic<bool> is_going_home;
  std::atomic<bool> is_dismissed;
  std::atomic<kmp_info_t *> thread;

  alignas(CACHE_LINE) kmp_crew *crew;
  kmp_crew_member *next; // fixed
  // `suspensions` when it was last found ready, and when it was found starving.
  std::atomic<unsigned> ready_at, starving_at;
  std::atomic<unsigned> bell; // for its own kernel thread, when that is idle
  kmp_stack idle_stack;

  alignas(CACHE_LINE) carrier own;
};

struct kmp_crew {
  std::atomic<kmp_crew_member *> members;
  kmp_lending_demand_t *demand;
};

std::atomic<int> __kmp_guest_count;

namespace {

using member = kmp_crew_member;

__thread carrier library_carrier;
__thread member *last_carried;

bool is_running(const kmp_crew *crew) {
  return __atomic_load_n(&crew->demand->guests, __ATOMIC_RELAXED) != 0;
}

void beat(const kmp_crew *crew) {
  unsigned &beat = crew->demand->beat;
  __atomic_store_n(&beat, __atomic_load_n(&beat, __ATOMIC_RELAXED) + 1,
                   __ATOMIC_RELAXED);
}

bool is_suspended(const member *each) {
  return each->now.load(std::memory_order_acquire) == state::suspended;
}

// These two are hints. They may read a member that has just been taken.
bool has_wait_ended(const member *each) {
  const uint32_t *watched = each->watched.load(relaxed);
  return watched &&
         __atomic_load_n(watched, __ATOMIC_RELAXED) != each->seen.load(relaxed);
}

bool is_ready(const member *each) {
  if (!each->watched.load(relaxed) || has_wait_ended(each))
    return true;
  const kmp_task_team_t *tasks = each->thread.load(relaxed)->th.th_task_team;
  return tasks && tasks->tt.tt_active && KMP_TASKING_ENABLED(tasks);
}

bool take(member *wanted) {
  state expected = state::suspended;
  return wanted->now.compare_exchange_strong(expected, state::running,
                                             std::memory_order_acquire);
}

bool may_carry(const carrier *by, const member *each) {
  if (each == by->resident)
    return true;
  if (each->is_going_home.load(relaxed))
    return false;
  return each->is_guest.load(relaxed) ||
         (!by->resident &&
          each->starving_at.load(relaxed) == each->suspensions.load(relaxed));
}

// Goes round the crew, so that members that only poll cannot shut others out.
// One whose data is still in this processor's cache comes first.
member *take_ready_member(const kmp_crew *crew, const carrier *by,
                          member *after) {
  member *const first = crew->members.load(std::memory_order_acquire);
  member *const start = after && after->next ? after->next : first;
  member *found = nullptr;
  member *each = start;
  do {
    if (is_suspended(each) && may_carry(by, each) && is_ready(each)) {
      if (each->carried_by.load(relaxed) == by && has_wait_ended(each))
        return take(each) ? each : nullptr;
      if (!found)
        found = each;
    }
    each = each->next ? each->next : first;
  } while (each != start);
  return found && take(found) ? found : nullptr;
}

void ring(member *sleeper) {
  ++sleeper->bell;
  __kmp_bare_futex(&sleeper->bell, FUTEX_WAKE_PRIVATE, 1, nullptr);
}

// The first thing to do after a switch.
void finish_switch(carrier *on) {
  member *previous = std::exchange(on->previous, nullptr);
  if (!previous)
    return;
  bool is_awaited =
      on != &previous->own && (!previous->is_guest.load(relaxed) ||
                               previous->is_going_home.load(relaxed));
  previous->now.store(state::suspended, std::memory_order_release);
  if (is_awaited)
    ring(previous);
}

void switch_to(runnable *from, runnable *to) {
  from->floating_point.read();
  to->floating_point.replace(from->floating_point);
  __kmp_set_thread_pointer(to->thread_pointer);
  __kmp_switch_registers(&from->registers, &to->registers);
}

void resume(runnable *from, carrier *on, member *next) {
  if (next->carried_by.load(relaxed) != on)
    next->carried_by.store(on, relaxed);
  switch_to(from, next);
}

// What a member's own kernel thread does while the member is elsewhere. The
// member's thread-local storage is in use there, so this calls no library.
[[noreturn]] void await_member(void *argument) {
  auto *self = static_cast<member *>(argument);
  for (;;) {
    finish_switch(&self->own);
    for (;;) {
      unsigned bell = self->bell;
      bool is_wanted = !self->is_guest || self->is_dismissed;
      if (is_wanted && take(self))
        break;
      // A ring can be missed while the member is being dismissed.
      constexpr timespec short_while = {0, 1'000'000};
      __kmp_bare_futex(&self->bell, FUTEX_WAIT_PRIVATE, bell,
                       is_wanted ? &short_while : nullptr);
    }
    resume(&self->own.idle, &self->own, self);
  }
}

// Leaves the carrier to `next`, or else to its idle code.
void suspend(member *self, member *next) {
  carrier *on = self->carried_by.load(relaxed);
  kmp_base_info_t &thread = self->thread.load(relaxed)->th;
  on->has_worked |= std::exchange(thread.th_hooks.has_worked, false);
  on->previous = self;
  ++thread.th_hooks.other_work;
  self->suspensions.store(self->suspensions.load(relaxed) + 1, relaxed);
  // libomp's shutdown waits for threads that spin, but not for those asleep.
  bool is_spinning = thread.th_blocking.load(relaxed);
  thread.th_blocking.store(false, relaxed);
  if (next)
    resume(self, on, next);
  else
    switch_to(self, &on->idle);
  finish_switch(self->carried_by.load(relaxed));
  thread.th_blocking.store(is_spinning, relaxed);
}

// For a member that is not on its own kernel thread.
void leave_carrier(member *self) {
  const carrier *on = self->carried_by.load(relaxed);
  member *next = nullptr;
  if (on->resident) {
    next = take_ready_member(self->crew, on, self);
    if (!next && take(on->resident))
      next = on->resident;
  }
  suspend(self, next);
}

bool is_home(const member *self) {
  return self->carried_by.load(relaxed) == &self->own;
}

void go_home(member *self) {
  if (is_home(self))
    return;
  self->is_going_home = true;
  self->watched = nullptr;
  while (!is_home(self))
    leave_carrier(self);
  self->is_going_home = false;
}

void leave_crew(kmp_info_t *thread) {
  member *self = thread->th.th_hooks.member;
  go_home(self);
  thread->th.th_hooks.was_guest = self->is_guest;
  __kmp_crew_forget(thread);
}

member *vacant_member(kmp_crew *crew) {
  for (member *each = crew->members; each; each = each->next)
    if (state vacant = state::vacant;
        each->now.compare_exchange_strong(vacant, state::running))
      return each;
  auto *made = static_cast<member *>(__kmp_allocate(sizeof(member)));
  if (!made->idle_stack.map(idle_stack_size)) {
    __kmp_free(made);
    return nullptr;
  }
  made->crew = crew;
  made->next = crew->members;
  while (!crew->members.compare_exchange_weak(made->next, made)) {
  }
  return made;
}

// A thread for which there is no room stays an ordinary one.
void join_crew(kmp_info_t *thread, kmp_crew *crew, bool is_guest) {
  member *self = vacant_member(crew);
  if (!self)
    return;
  self->thread_pointer = __builtin_thread_pointer();
  self->own = {{{}, self->thread_pointer, __kmp_current_floating_point()},
               self,
               nullptr,
               false};
  self->own.idle.registers.prepare(self->idle_stack, await_member, self);
  self->carried_by = &self->own;
  self->thread = thread;
  self->is_guest = is_guest;
  self->is_going_home = self->is_dismissed = false;
  self->watched = nullptr;
  __atomic_store_n(&thread->th.th_hooks.member, self, __ATOMIC_RELEASE);
  if (is_guest) {
    ++__kmp_guest_count;
    suspend(self, nullptr);
  }
}

void dismiss(member *each) {
  each->is_going_home = each->is_dismissed = true;
  ring(each);
}

// Their other waits need every worker to be running.
bool has_simple_barriers() {
  for (int kind = 0; kind < bs_last_barrier; ++kind)
    for (kmp_bar_pat_e pattern : {__kmp_barrier_gather_pattern[kind],
                                  __kmp_barrier_release_pattern[kind]})
      if (pattern == bp_hierarchical_bar || pattern == bp_dist_bar)
        return false;
  return true;
}

} // namespace

kmp_crew *__kmp_crew_create(kmp_lending_demand_t *demand) {
  if (!__kmp_can_switch_threads || !has_simple_barriers())
    return nullptr;
  // From now on a hot team keeps the workers that a smaller region leaves out.
  __kmp_acquire_bootstrap_lock(&__kmp_forkjoin_lock);
  __kmp_hot_teams_mode = 1;
  __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
  auto *crew = static_cast<kmp_crew *>(__kmp_allocate(sizeof(kmp_crew)));
  crew->demand = demand;
  return crew;
}

kmp_lending_turn_t __kmp_crew_carry(kmp_crew *crew) {
  carrier *on = &library_carrier;
  member *next = is_running(crew) && crew->members.load(relaxed)
                     ? take_ready_member(crew, on, last_carried)
                     : nullptr;
  if (!next)
    return kmp_lending_none_ready;
  last_carried = next;
  on->idle.thread_pointer = __builtin_thread_pointer();
  resume(&on->idle, on, next);
  finish_switch(on);
  return std::exchange(on->has_worked, false) ? kmp_lending_worked
                                              : kmp_lending_only_polled;
}

int __kmp_crew_has_starving_member(kmp_crew *crew) {
  bool found = false;
  for (member *each = crew->members; each && is_running(crew);
       each = each->next) {
    unsigned count = each->suspensions;
    if (is_suspended(each) && is_ready(each) &&
        each->ready_at.exchange(count) == count) {
      each->starving_at = count;
      found = true;
    }
  }
  return found;
}

bool __kmp_crew_start_team(kmp_info_t *primary, kmp_crew *crew, int guests) {
  member *&self = primary->th.th_hooks.member;
  if (self && (self->crew != crew || self->is_dismissed)) {
    if (is_running(self->crew))
      return false;
    leave_crew(primary);
  }
  if (!self)
    join_crew(primary, crew, false);
  if (!self || is_running(crew))
    return false;
  beat(crew);
  __atomic_store_n(&crew->demand->guests, guests, __ATOMIC_RELAXED);
  return true;
}

void __kmp_crew_end_team(kmp_info_t *primary, kmp_crew *crew) {
  if (member *self = primary->th.th_hooks.member)
    go_home(self);
  __atomic_store_n(&crew->demand->guests, 0, __ATOMIC_RELAXED);
}

void __kmp_crew_disband(kmp_crew *crew, const kmp_info_t *primary) {
  for (member *each = crew->members; each; each = each->next)
    if (each->now != state::vacant && each->thread != primary)
      dismiss(each);
}

void __kmp_hooks_dismiss(kmp_info_t *worker) {
  if (member *each =
          __atomic_load_n(&worker->th.th_hooks.member, __ATOMIC_ACQUIRE))
    dismiss(each);
}

void __kmp_crew_enter_team(kmp_info_t *worker, kmp_crew *crew, bool is_guest) {
  kmp_hooks_thread &hooks = worker->th.th_hooks;
  if (const member *self = hooks.member;
      self &&
      (self->is_dismissed.load(relaxed) || (crew && self->crew != crew)))
    leave_crew(worker);
  hooks.was_guest = false;
  hooks.has_worked = true;
  if (crew && !hooks.member)
    join_crew(worker, crew, is_guest);
}

void __kmp_crew_forget(kmp_info_t *thread) {
  member *self = thread->th.th_hooks.member;
  if (!self)
    return;
  __atomic_store_n(&thread->th.th_hooks.member, nullptr, __ATOMIC_RELAXED);
  __kmp_guest_count -= self->is_guest;
  self->now = state::vacant;
}

bool __kmp_crew_is_running(const kmp_info_t *thread) {
  const member *self = thread->th.th_hooks.member;
  return self && is_running(self->crew);
}

kmp_lending_turn_t __kmp_crew_give_way(kmp_info_t *thread,
                                       const uint32_t *watched, uint32_t seen) {
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  member *self = hooks.member;
  // The library may hold a lock while it polls.
  if (!self || hooks.polling)
    return kmp_lending_none_ready;
  if (self->is_dismissed.load(relaxed)) {
    leave_crew(thread);
    return kmp_lending_worked;
  }
  member *next = is_home(self) && is_running(self->crew)
                     ? take_ready_member(self->crew, &self->own, self)
                     : nullptr;
  if (is_home(self) && next == nullptr)
    return kmp_lending_none_ready;

  // Neither a parked task nor a cancellation changes the word.
  self->watched.store(
      hooks.parked || __kmp_omp_cancellation ? nullptr : watched, relaxed);
  self->seen.store(seen, relaxed);
  if (!next) {
    if (self->carried_by.load(relaxed)->resident)
      beat(self->crew);
    leave_carrier(self);
    return kmp_lending_worked;
  }
  beat(self->crew);
  thread->th.th_hooks.has_worked = self->own.has_worked = false;
  suspend(self, next);
  return !is_home(self) || self->own.has_worked ? kmp_lending_worked
                                                : kmp_lending_only_polled;
}
