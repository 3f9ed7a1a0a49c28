// Finds the ready tasks of one context in libomp's queues. Unlike libomp's own
// search, it looks at every entry.

#include "kmp_hooks_internal.h"

namespace {

// A search locks other threads out of their queues. After one that failed, the
// next waits for this multiple of the time that it took.
constexpr uint64_t rest_per_search_time = 8;

// Null to search for a task of the thread's own context.
using accept_t = int (*)(const void *code);

bool is_wanted(const kmp_info_t *thread, kmp_taskdata_t *task,
               accept_t accept) {
  void *context = __kmp_hooks_context_of(task->td_hooks.seat);
  if (context == thread->th.th_hooks.context)
    return !accept;
  return accept && context && task->td_flags.proxy != TASK_PROXY &&
         accept(reinterpret_cast<const void *>(
             (KMP_TASKDATA_TO_TASK(task))->routine));
}

// Takes the oldest task that is wanted: messages tend to be used in the order
// in which their tasks were created.
kmp_taskdata_t *take_from(const kmp_info_t *thread, kmp_thread_data_t &data,
                          accept_t accept) {
  kmp_base_thread_data_t &queue = data.td;
  if (TCR_4(queue.td_deque_ntasks) == 0)
    return nullptr;
  __kmp_acquire_bootstrap_lock(&queue.td_deque_lock);
  auto entry = [&queue](int index) -> kmp_taskdata_t *& {
    return queue
        .td_deque[(queue.td_deque_head + index) & TASK_DEQUE_MASK(queue)];
  };
  bool is_constrained = __kmp_hooks_is_pinned(thread->th.th_hooks.own_seat);
  kmp_taskdata_t *found = nullptr;
  for (int index = 0; index < queue.td_deque_ntasks && !found; ++index) {
    kmp_taskdata_t *task = entry(index);
    if (!is_wanted(thread, task, accept) ||
        !__kmp_task_is_allowed(thread->th.th_info.ds.ds_gtid, is_constrained,
                               task, thread->th.th_current_task))
      continue;
    found = task;
    for (int gap = index; gap > 0; --gap)
      entry(gap) = entry(gap - 1);
    queue.td_deque_head = (queue.td_deque_head + 1) & TASK_DEQUE_MASK(queue);
    TCW_4(queue.td_deque_ntasks, queue.td_deque_ntasks - 1);
  }
  __kmp_release_bootstrap_lock(&queue.td_deque_lock);
  return found;
}

kmp_taskdata_t *take_by_priority(const kmp_info_t *thread,
                                 kmp_base_task_team_t &team, accept_t accept) {
  // libomp reserves a task in this count before it looks for one.
  kmp_int32 count = team.tt_num_task_pri;
  do {
    if (count <= 0)
      return nullptr;
  } while (!team.tt_num_task_pri.compare_exchange_weak(count, count - 1));
  for (kmp_task_pri_t *list = team.tt_task_pri_list; list; list = list->next)
    if (kmp_taskdata_t *task = take_from(thread, list->td, accept))
      return task;
  ++team.tt_num_task_pri;
  return nullptr;
}

kmp_taskdata_t *take_from_others(const kmp_info_t *thread,
                                 kmp_base_task_team_t &team, accept_t accept) {
  uint64_t &next_search = thread->th.th_hooks.own_seat->next_foreign_search;
  uint64_t start = KMP_NOW();
  if (start < next_search)
    return nullptr;
  for (int step = 1; step < team.tt_nproc; ++step) {
    int other = (thread->th.th_info.ds.ds_tid + step) % team.tt_nproc;
    if (kmp_taskdata_t *task =
            take_from(thread, team.tt_threads_data[other], accept))
      return task;
  }
  uint64_t end = KMP_NOW();
  next_search = end > start ? end + rest_per_search_time * (end - start) : 0;
  return nullptr;
}

kmp_taskdata_t *take(kmp_info_t *thread, accept_t accept) {
  kmp_base_task_team_t &team = thread->th.th_task_team->tt;
  kmp_taskdata_t *task = take_by_priority(thread, team, accept);
  if (!task)
    task = take_from(thread, team.tt_threads_data[thread->th.th_info.ds.ds_tid],
                     accept);
  if (!task && team.tt_nproc > 1)
    task = take_from_others(thread, team, accept);
  return task;
}

} // namespace

bool __kmp_hooks_has_task_queues(const kmp_info_t *thread) {
  const kmp_task_team_t *team = thread->th.th_task_team;
  return team && team->tt.tt_active && KMP_TASKING_ENABLED(team);
}

bool __kmp_hooks_may_have_ready_task(const kmp_info_t *thread) {
  const kmp_hooks_thread &hooks = thread->th.th_hooks;
  if (!hooks.context || !__kmp_hooks_has_task_queues(thread))
    return false;
  const kmp_seat *seat = hooks.task_seat;
  // All seats of an inner team hold the context that they inherited.
  return hooks.context == seat->inherited ||
         KMP_ATOMIC_LD_RLX(&seat->live_tasks) != 0 ||
         KMP_ATOMIC_LD_RLX(&seat->has_uncounted_tasks);
}

kmp_taskdata_t *__kmp_hooks_take_ready_task(kmp_info_t *thread) {
  return take(thread, nullptr);
}

kmp_taskdata_t *__kmp_hooks_take_foreign_task(kmp_info_t *thread,
                                              accept_t accept) {
  return take(thread, accept);
}
