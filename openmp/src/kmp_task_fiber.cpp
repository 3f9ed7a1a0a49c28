#include "kmp_task_fiber.h"

#include "kmp_hooks_internal.h"
#include "kmp_thread_state.h"

#include <utility>

namespace {

// Looking at a byte is far cheaper than a turn, which counts when many tasks
// are parked. Each still gets a few turns, for its wait's other duties.
constexpr int fewest_parked_to_skip = 16;
constexpr unsigned rounds_per_idle_turn = 128;

void run_tasks_forever(void *argument) {
  auto *fiber = static_cast<kmp_task_fiber *>(argument);
  for (;;) {
    __kmp_invoke_task(fiber->thread->th.th_info.ds.ds_gtid,
                      KMP_TASKDATA_TO_TASK(fiber->task), fiber->resumer);
    fiber->task = nullptr;
    fiber->suspend();
  }
}

void park(kmp_hooks_thread &hooks, kmp_task_fiber *fiber) {
  kmp_seat *seat = hooks.own_seat;
  fiber->next = nullptr;
  (seat->parked ? seat->last_parked->next : seat->first_parked) = fiber;
  seat->last_parked = fiber;
  ++seat->parked;
  ++hooks.parked;
}

kmp_task_fiber *unpark(kmp_hooks_thread &hooks) {
  kmp_seat *seat = hooks.own_seat;
  --seat->parked;
  --hooks.parked;
  return std::exchange(seat->first_parked, seat->first_parked->next);
}

void tell_tool_of_switch([[maybe_unused]] kmp_taskdata_t *from,
                         [[maybe_unused]] kmp_taskdata_t *to) {
#if OMPT_SUPPORT
  if (UNLIKELY(ompt_enabled.ompt_callback_task_schedule))
    ompt_callbacks.ompt_callback(ompt_callback_task_schedule)(
        &from->ompt_task_info.task_data, ompt_task_switch,
        &to->ompt_task_info.task_data);
#endif
}

// Switches to the fiber. Returns true if its task finished.
bool give_turn(kmp_info_t *thread, kmp_task_fiber *fiber) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_seat *seat = hooks.own_seat;
  kmp_seat *task_seat = hooks.task_seat;
  kmp_task_fiber *running = std::exchange(seat->running, fiber);
  int pins = std::exchange(seat->pins, 0);
  bool keeps_thread = std::exchange(seat->keeps_thread, false);
#if OMPT_SUPPORT
  ompt_state_t tool_state = thread->th.ompt_thread_info.state;
#endif
  __kmp_hooks_act_for(thread, fiber->task_seat);

  bool is_reducing = __kmp_reduction_uses_thread_copies(fiber->resumer);
  seat->reducing_resumers += is_reducing;
  {
    const kmp_kept_thread_state kept;
    fiber->resume();
  }
  seat->reducing_resumers -= is_reducing;

  fiber->task_seat = hooks.task_seat;
  fiber->innermost_task =
      std::exchange(thread->th.th_current_task, fiber->resumer);
  fiber->resumer->td_flags.executing = 1;
  seat->running = running;
  seat->pins = pins;
  seat->keeps_thread = keeps_thread;
#if OMPT_SUPPORT
  thread->th.ompt_thread_info.state = tool_state;
#endif
  __kmp_hooks_act_for(thread, task_seat);

  if (fiber->task) {
    tell_tool_of_switch(fiber->innermost_task, fiber->resumer);
    park(hooks, fiber);
    return false;
  }
  seat->borrowed -= fiber->is_borrowed;
  __kmp_task_fiber_release(thread, fiber);
  return true;
}

// Returns true if the task finished.
bool resume(kmp_info_t *thread, kmp_task_fiber *fiber) {
  kmp_taskdata_t *task = fiber->task;
  // The task that started this one may be gone by now.
  kmp_taskdata_t *resumer =
      std::exchange(thread->th.th_current_task, fiber->innermost_task);
  fiber->resumer = resumer;
  if (task->td_flags.tiedness == TASK_UNTIED)
    task->td_last_tied = resumer->td_last_tied;
#if OMPT_SUPPORT
  task->ompt_task_info.scheduling_parent = resumer;
#endif
  tell_tool_of_switch(resumer, fiber->innermost_task);
  return give_turn(thread, fiber);
}

bool descends_from(const kmp_taskdata_t *task, const kmp_taskdata_t *ancestor) {
  while (task->td_level > ancestor->td_level)
    task = task->td_parent;
  return task == ancestor;
}

// The caller's wait polls only its own context.
bool can_miss_turn(const kmp_hooks_thread &hooks, kmp_task_fiber *fiber) {
  return hooks.own_seat->parked >= fewest_parked_to_skip && fiber->done &&
         __kmp_hooks_context_of(fiber->task_seat) == hooks.context &&
         !__atomic_load_n(fiber->done, __ATOMIC_RELAXED) &&
         ++fiber->turns_missed % rounds_per_idle_turn != 0;
}

} // namespace

void __kmp_task_fiber_bind(kmp_info_t *thread, kmp_task_fiber *fiber) {
  // Its frames may hold addresses of another thread's thread-local variables.
  fiber->restart(run_tasks_forever, fiber);
  fiber->thread = thread;
}

void __kmp_task_fiber_start(kmp_info_t *thread, kmp_taskdata_t *task,
                            bool is_borrowed) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_task_fiber *fiber = __kmp_task_fiber_take(thread);
  const kmp_task_fiber *running = hooks.own_seat->running;
  fiber->is_borrowed = is_borrowed || (running && running->is_borrowed);
  hooks.own_seat->borrowed += fiber->is_borrowed;
  fiber->task = task;
  fiber->task_seat = task->td_hooks.seat;
  fiber->resumer = thread->th.th_current_task;
  // The library calls run_tasks only for a shared context, and this thread now
  // needs those calls even if it has created no task itself.
  if (!give_turn(thread, fiber) && hooks.context)
    __kmp_hooks->context_share(hooks.context);
}

void __kmp_task_fiber_suspend(kmp_task_fiber *fiber, const void *done) {
  const kmp_kept_thread_state kept;
  fiber->done = static_cast<const char *>(done);
  fiber->suspend();
}

bool __kmp_task_fiber_resume_next(kmp_info_t *thread,
                                  const kmp_taskdata_t *ancestor) {
  kmp_task_fiber *fiber = unpark(thread->th.th_hooks);
  if (can_miss_turn(thread->th.th_hooks, fiber) ||
      __kmp_reduction_must_wait(thread, fiber->innermost_task) ||
      (ancestor && !descends_from(fiber->task, ancestor))) {
    park(thread->th.th_hooks, fiber);
    return false;
  }
  return resume(thread, fiber);
}

bool __kmp_task_fiber_resume_borrowed(kmp_info_t *thread) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  bool finished = false;
  for (int left = hooks.own_seat->parked;
       left > 0 && hooks.own_seat->parked > 0; --left) {
    kmp_task_fiber *fiber = unpark(hooks);
    if (fiber->is_borrowed &&
        !__kmp_reduction_must_wait(thread, fiber->innermost_task))
      finished |= resume(thread, fiber);
    else
      park(hooks, fiber);
  }
  return finished;
}
