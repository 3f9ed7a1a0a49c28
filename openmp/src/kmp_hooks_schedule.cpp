// Decides when a thread switches between the tasks of a claimed team, or of a
// team inside one.
//
// Each deferred one runs on a fiber. When it blocks, it is parked, and the
// code that gave it the turn goes on. The stack that entered the region starts
// and resumes fibers whenever it waits itself. Code that is pinned, as by a
// lock, is never parked, and its thread follows libomp's own rules.

#include "kmp_hooks_internal.h"
#include "kmp_task_fiber.h"

namespace {

// A task in taskwait keeps its thread for this many idle turns, so that a
// program that never blocks is scheduled much as libomp would.
constexpr uint64_t turns_before_parking = 128;

constexpr int long_round = 64;

// libomp bounds its queues by running a new task on top of its creator.
constexpr int longest_queue = 16384;

// Hidden helper threads sleep where parked tasks would be forgotten.
bool can_run_tasks(const kmp_info_t *thread) {
  return !thread->th.th_hooks.polling &&
         !KMP_HIDDEN_HELPER_THREAD(thread->th.th_info.ds.ds_gtid);
}

bool may_switch(const kmp_info_t *thread) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  return seat && !__kmp_hooks_is_pinned(seat) && can_run_tasks(thread);
}

// The queues also hold detached tasks that only remain to be cleaned up.
bool has_body(const kmp_taskdata_t *task) {
  return task->td_flags.proxy != TASK_PROXY;
}

bool start_ready_task(kmp_info_t *thread) {
  if (!__kmp_hooks_may_have_ready_task(thread) ||
      (may_switch(thread) && !__kmp_task_fiber_reserve(thread)))
    return false;
  kmp_taskdata_t *task = __kmp_hooks_take_ready_task(thread);
  if (!task)
    return false;
  if (has_body(task) && may_switch(thread))
    __kmp_task_fiber_start(thread, task);
  else
    __kmp_invoke_task(thread->th.th_info.ds.ds_gtid, KMP_TASKDATA_TO_TASK(task),
                      thread->th.th_current_task);
  return true;
}

// Returns true if a task finished.
bool resume_each(kmp_info_t *thread, const kmp_taskdata_t *ancestor) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  bool finished = false;
  for (int left = seat->parked; left > 0 && seat->parked > 0; --left)
    finished |= __kmp_task_fiber_resume_next(thread, ancestor);
  // Wait loops count turns before they yield, and this one was long.
  if (!finished && seat->parked >= long_round)
    KMP_YIELD(TRUE);
  return finished;
}

bool start_or_resume(kmp_info_t *thread) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  bool has_older = seat->parked > 0;
  if (!start_ready_task(thread))
    return resume_each(thread, nullptr);
  // A whole round after each start would take quadratic time.
  if (has_older && seat->parked > 0)
    __kmp_task_fiber_resume_next(thread, nullptr);
  return true;
}

int let_others_run(kmp_info_t *thread, const void *done) {
  if (!may_switch(thread))
    return __kmp_hooks_switch_with_borrowed(thread);
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat->running)
    return start_or_resume(thread);
  __kmp_task_fiber_suspend(seat->running, done);
  // A sleep on the fiber would stall the thread's other tasks.
  return KMP_HOOKS_SET_ASIDE;
}

} // namespace

bool __kmp_hooks_run_on_fiber(kmp_info_t *thread, kmp_taskdata_t *task) {
  if (!may_switch(thread) || !has_body(task) ||
      !__kmp_task_fiber_reserve(thread))
    return false;
  __kmp_task_fiber_start(thread, task);
  // Keeps messages moving while there are tasks to compute.
  __kmp_hooks_poll(thread, kmp_hooks_wait_other, 0);
  return true;
}

kmp_taskdata_t *__kmp_hooks_end_of_body(kmp_info_t *thread,
                                        const kmp_taskdata_t *task,
                                        kmp_taskdata_t *starter) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (seat->running->task != task)
    return starter;
  // The answer must hold while the task's destructors run.
  ++seat->pins;
  seat->keeps_thread = true;
  return seat->running->resumer;
}

int __kmp_hooks_run_tasks(kmp_info_t *thread, const void *done) {
  if (!__kmp_hooks_switches_tasks(thread) ||
      !__kmp_reduction_uses_thread_copies(thread->th.th_current_task))
    return let_others_run(thread, done);
  __kmp_reduction_hold(thread, true);
  // The code that the fiber would return to might touch the copies.
  int worked = thread->th.th_hooks.own_seat->reducing_resumers > 0
                   ? may_switch(thread) && start_or_resume(thread)
                   : let_others_run(thread, done);
  __kmp_reduction_hold(thread, false);
  return worked;
}

bool __kmp_hooks_switch_in_wait(kmp_info_t *thread, kmp_hooks_wait_t construct,
                                uint64_t turn) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat || !can_run_tasks(thread))
    return false;
  if (construct == kmp_hooks_wait_barrier || construct == kmp_hooks_wait_join)
    return resume_each(thread, nullptr); // libomp starts any task there
  // Elsewhere it gives up at the first task in a queue that is no descendant,
  // as one is whose event was fulfilled from outside the team.
  if (__kmp_hooks_is_pinned(seat))
    return start_ready_task(thread) ||
           __kmp_hooks_switch_with_borrowed(thread) ||
           resume_each(thread, thread->th.th_current_task);
  if (!seat->running)
    return start_or_resume(thread);
  if (turn >= turns_before_parking)
    __kmp_task_fiber_suspend(seat->running, nullptr);
  return false;
}

bool __kmp_hooks_borrow_task(kmp_info_t *thread, int (*accept)(const void *)) {
  const kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!may_switch(thread) || seat->running || seat->borrowed ||
      seat->context == seat->inherited ||
      !__kmp_hooks_has_task_queues(thread) || !__kmp_task_fiber_reserve(thread))
    return false;
  kmp_taskdata_t *task = __kmp_hooks_take_foreign_task(thread, accept);
  if (task)
    __kmp_task_fiber_start(thread, task, /*is_borrowed=*/true);
  return task != nullptr;
}

bool __kmp_hooks_switch_with_borrowed(kmp_info_t *thread) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat || seat->borrowed == 0 || seat->keeps_thread ||
      !can_run_tasks(thread))
    return false;
  kmp_task_fiber *fiber = seat->running;
  if (!fiber || !fiber->is_borrowed)
    return __kmp_task_fiber_resume_borrowed(thread);
  int pins = seat->pins;
  __kmp_task_fiber_suspend(fiber, nullptr);
  seat->pins = pins;
  return true;
}

void __kmp_hooks_limit_queue(kmp_info_t *thread) {
  const kmp_task_team_t *team = thread->th.th_task_team;
  if (!__kmp_enable_task_throttling || !team || !KMP_TASKING_ENABLED(team))
    return;
  const kmp_thread_data_t &queue =
      team->tt.tt_threads_data[thread->th.th_info.ds.ds_tid];
  if (TCR_4(queue.td.td_deque_ntasks) >= longest_queue && may_switch(thread)) {
    __kmp_hooks_poll(thread, kmp_hooks_wait_other, 0);
    start_or_resume(thread);
  }
}

void __kmp_hooks_taskyield(kmp_info_t *thread) {
  if (!__kmp_hooks_has_duties(thread))
    return;
  __kmp_hooks_poll(thread, kmp_hooks_wait_other, 0);
  let_others_run(thread, nullptr);
  __kmp_hooks_may_spin(thread->th.th_info.ds.ds_gtid);
}

void __kmp_hooks_use_thread_copies(kmp_info_t *thread) {
  if (!__kmp_hooks_switches_tasks(thread))
    return;
  kmp_taskdata_t *task = thread->th.th_current_task;
  task->td_hooks.uses_thread_copies = true;
  while (__kmp_reduction_must_wait(thread, task)) {
    const kmp_seat *seat = thread->th.th_hooks.own_seat;
    if (seat->running && seat->pins == 0)
      __kmp_task_fiber_suspend(seat->running, nullptr);
    else if (!resume_each(thread, nullptr))
      KMP_YIELD(TRUE);
  }
}
