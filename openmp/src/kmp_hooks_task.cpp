// The creation of a task.

#include "kmp_hooks_internal.h"

#include <utility>

namespace {

// libomp runs the tasks of a serialized team as they are created. One that
// blocks would keep its creator from making the task that it waits for.
bool can_defer(const kmp_info_t *thread, const kmp_taskdata_t *task) {
  // Teams constructs count the levels of their serial teams in their own way.
  if (!task->td_hooks.seat->switches_tasks || task->td_flags.tasking_ser ||
      thread->th.th_teams_microtask)
    return false;
  // A parent that ran at creation is not counted by its own parent, so it must
  // not be freed from below.
  const kmp_taskdata_t *parent = task->td_parent;
  return parent == task->td_hooks.seat->implicit_task ||
         !parent->td_flags.team_serial;
}

// Takes the path that libomp has for detached tasks in a serialized team, on
// which taskwait, taskgroup, dependences and the region's end all wait.
void open_serial_queue(kmp_info_t *thread) {
  kmp_team_t *team = thread->th.th_team;
  kmp_task_team_t *task_team = thread->th.th_task_team;
  if (!task_team || !task_team->tt.tt_active) {
    __kmp_task_team_setup(thread, team);
    task_team = thread->th.th_task_team = team->t.t_task_team[0];
  }
  if (!KMP_TASKING_ENABLED(task_team))
    __kmp_enable_tasking(task_team, thread);
  // Another thread may fulfil an event before any task has been queued.
  if (!task_team->tt.tt_threads_data->td.td_deque)
    __kmp_alloc_task_deque(thread, task_team->tt.tt_threads_data);
  task_team->tt.tt_found_proxy_tasks = TRUE;

  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat->defers_tasks) {
    seat->defers_tasks = true;
    // In a nested serialized region the table may be the outer region's.
    seat->frees_dependences =
        team->t.t_serialized == 1 || !seat->implicit_task->td_dephash;
  }
}

} // namespace

void __kmp_hooks_adopt_task(kmp_info_t *thread, kmp_taskdata_t *task) {
  if (void *context = thread->th.th_hooks.context)
    __kmp_hooks->context_share(context);

  kmp_tasking_flags_t &flags = task->td_flags;
  if (flags.team_serial && can_defer(thread, task)) {
    open_serial_queue(thread);
    if (!flags.hidden_helper)
      task->td_task_team = thread->th.th_task_team;
    flags.team_serial = 0;
    flags.task_serial = task->td_parent->td_flags.final || flags.merged_if0;
  }

  kmp_seat *seat = task->td_hooks.seat;
  if (flags.team_serial || flags.tasking_ser) {
    KMP_ATOMIC_ST_RLX(&seat->has_uncounted_tasks, true);
  } else if (task->td_parent == seat->implicit_task) {
    task->td_hooks.counted = true;
    KMP_ATOMIC_INC(&seat->live_tasks);
  }
}

void __kmp_hooks_await_undeferred(ident_t *location, int gtid, int count,
                                  kmp_depend_info_t *dependences) {
  kmp_task_t *task =
      std::exchange(__kmp_threads[gtid]->th.th_hooks.new_detachable, nullptr);
  // The task will not take the locks that keep such a set exclusive.
  for (int index = 0; index < count; ++index)
    if (dependences[index].flag == KMP_DEP_MTX)
      dependences[index].flag = KMP_DEP_OUT;
  __kmpc_omp_wait_deps(location, gtid, count, dependences, 0, nullptr);
  KMP_TASK_TO_TASKDATA(task)->td_hooks.is_undeferred = true;
  __kmpc_omp_task_with_deps(location, gtid, task, count, dependences, 0,
                            nullptr);
}
