#include "kmp_strand.h"

#include <cstdio>
#include <utility>

namespace {

// Each takes two of the 65,530 mappings that Linux allows a process by default.
constexpr int most_strands = 16384;
constexpr int most_idle_strands_per_thread = 64;

// Looking at a byte is far cheaper than a turn, which counts when many tasks
// are parked. Each still gets a few turns, for its wait's other duties.
constexpr int fewest_parked_to_skip = 16;
constexpr unsigned rounds_per_idle_turn = 128;

std::atomic<int> strand_count;

void run_tasks_forever(void *argument) {
  auto *strand = static_cast<kmp_strand *>(argument);
  for (;;) {
    __kmp_invoke_task(strand->thread->th.th_info.ds.ds_gtid,
                      KMP_TASKDATA_TO_TASK(strand->task), strand->resumer);
    strand->task = nullptr;
    strand->fiber.suspend();
  }
}

void warn_of_shortage(int count) {
  static std::atomic<bool> warned;
  if (!warned.exchange(true))
    fprintf(stderr,
            "OMP: Warning: no stack for another task while %d are blocked or "
            "in reserve; a task that they wait for may never start.\n"
            "OMP: Hint: detach tasks instead of blocking in them, or lower "
            "OMP_STACKSIZE if address space is limited.\n",
            count);
}

void add_idle(kmp_hooks_thread &hooks, kmp_strand *strand) {
  strand->next = std::exchange(hooks.idle_strands, strand);
  ++hooks.idle_strand_count;
}

kmp_strand *take_idle(kmp_hooks_thread &hooks) {
  --hooks.idle_strand_count;
  return std::exchange(hooks.idle_strands, hooks.idle_strands->next);
}

void destroy(kmp_strand *strand) {
  strand->fiber.destroy();
  __kmp_free(strand);
  --strand_count;
}

void park(kmp_hooks_thread &hooks, kmp_strand *strand) {
  kmp_seat *seat = hooks.own_seat;
  strand->next = nullptr;
  (seat->parked ? seat->last_parked->next : seat->first_parked) = strand;
  seat->last_parked = strand;
  ++seat->parked;
  ++hooks.parked;
}

kmp_strand *unpark(kmp_hooks_thread &hooks) {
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

// Lends the thread to the strand. Returns true if its task finished.
bool give_turn(kmp_info_t *thread, kmp_strand *strand) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_seat *seat = hooks.own_seat;
  kmp_seat *task_seat = hooks.task_seat;
  kmp_strand *running = std::exchange(seat->running, strand);
  int pins = std::exchange(seat->pins, 0);
#if OMPT_SUPPORT
  ompt_state_t tool_state = thread->th.ompt_thread_info.state;
#endif
  __kmp_hooks_act_for(thread, strand->task_seat);

  strand->fiber.resume();

  strand->task_seat = hooks.task_seat;
  strand->innermost_task =
      std::exchange(thread->th.th_current_task, strand->resumer);
  strand->resumer->td_flags.executing = 1;
  seat->running = running;
  seat->pins = pins;
#if OMPT_SUPPORT
  thread->th.ompt_thread_info.state = tool_state;
#endif
  __kmp_hooks_act_for(thread, task_seat);

  if (strand->task) {
    tell_tool_of_switch(strand->innermost_task, strand->resumer);
    park(hooks, strand);
    return false;
  }
  if (hooks.idle_strand_count < most_idle_strands_per_thread)
    add_idle(hooks, strand);
  else
    destroy(strand);
  return true;
}

bool descends_from(const kmp_taskdata_t *task, const kmp_taskdata_t *ancestor) {
  while (task->td_level > ancestor->td_level)
    task = task->td_parent;
  return task == ancestor;
}

// The caller's wait polls only its own context.
bool can_miss_turn(const kmp_hooks_thread &hooks, kmp_strand *strand) {
  return hooks.own_seat->parked >= fewest_parked_to_skip && strand->done &&
         __kmp_hooks_context_of(strand->task_seat) == hooks.context &&
         !__atomic_load_n(strand->done, __ATOMIC_RELAXED) &&
         ++strand->turns_missed % rounds_per_idle_turn != 0;
}

} // namespace

bool __kmp_strand_reserve(kmp_info_t *thread) {
  if (thread->th.th_hooks.idle_strands)
    return true;
  // In the lower modes libomp tells threads apart by their stack pointers.
  if (__kmp_gtid_mode < 2) {
    __kmp_adjust_gtid_mode = FALSE;
    __kmp_gtid_mode = 2;
  }
  auto *strand = static_cast<kmp_strand *>(__kmp_allocate(sizeof(kmp_strand)));
  int count = strand_count++;
  if (count >= most_strands ||
      !strand->fiber.create(__kmp_stksize, run_tasks_forever, strand)) {
    --strand_count;
    __kmp_free(strand);
    warn_of_shortage(count);
    return false;
  }
  strand->thread = thread;
  strand->turns_missed = count; // spreads the idle turns over the rounds
  add_idle(thread->th.th_hooks, strand);
  return true;
}

void __kmp_strand_start(kmp_info_t *thread, kmp_taskdata_t *task) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_strand *strand = take_idle(hooks);
  strand->task = task;
  strand->task_seat = task->td_hooks.seat;
  strand->resumer = thread->th.th_current_task;
  // The library calls run_tasks only for a shared context, and this thread now
  // needs those calls even if it has created no task itself.
  if (!give_turn(thread, strand) && hooks.context)
    __kmp_hooks->context_share(hooks.context);
}

void __kmp_strand_suspend(kmp_strand *strand, const void *done) {
  strand->done = static_cast<const char *>(done);
  strand->fiber.suspend();
}

bool __kmp_strand_resume_next(kmp_info_t *thread,
                              const kmp_taskdata_t *ancestor) {
  kmp_strand *strand = unpark(thread->th.th_hooks);
  kmp_taskdata_t *task = strand->task;
  if (can_miss_turn(thread->th.th_hooks, strand) ||
      (ancestor && !descends_from(task, ancestor))) {
    park(thread->th.th_hooks, strand);
    return false;
  }
  // The task that started this one may be gone by now.
  kmp_taskdata_t *resumer =
      std::exchange(thread->th.th_current_task, strand->innermost_task);
  strand->resumer = resumer;
  if (task->td_flags.tiedness == TASK_UNTIED)
    task->td_last_tied = resumer->td_last_tied;
#if OMPT_SUPPORT
  task->ompt_task_info.scheduling_parent = resumer;
#endif
  tell_tool_of_switch(resumer, strand->innermost_task);
  return give_turn(thread, strand);
}

void __kmp_strand_free_idle(kmp_info_t *thread) {
  while (thread->th.th_hooks.idle_strands)
    destroy(take_idle(thread->th.th_hooks));
}
