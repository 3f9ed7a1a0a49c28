// Seats, and the hooks at the beginning and the end of a parallel region.

#include "kmp_crew.h"
#include "kmp_hooks_internal.h"
#include "kmp_itt.h" // for kmp_taskdeps.h
#include "kmp_task_fiber.h"
#include "kmp_taskdeps.h"

#include <utility>

namespace {

// Seats the thread in the region whose implicit task it has just been given.
kmp_seat *take_seat(kmp_info_t *thread, void **team_state, void *inherited,
                    bool switches_tasks) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  kmp_seat *&place =
      hooks.own_seat ? hooks.own_seat->inner : hooks.outermost_seat;
  if (!place) {
    place = static_cast<kmp_seat *>(__kmp_allocate(sizeof(kmp_seat)));
    place->outer = hooks.own_seat;
  }
  kmp_seat *seat = place;
  seat->context = inherited;
  seat->inherited = inherited;
  seat->team_state = team_state;
  seat->implicit_task = thread->th.th_current_task;
  seat->team_size = thread->th.th_team_nproc;
  seat->thread_num = thread->th.th_info.ds.ds_tid;
  KMP_ATOMIC_ST_RLX(&seat->has_uncounted_tasks, false);
  seat->sizing = {};
  seat->opener = hooks.task_seat;
  seat->switches_tasks = switches_tasks;
  seat->pins = 0;
  seat->keeps_thread = false;
  seat->joining = false;
  seat->defers_tasks = false;
  hooks.own_seat = seat;
  hooks.task_seat = seat;
  return seat;
}

bool next_team_switches_tasks(const kmp_info_t *thread) {
  return thread->th.th_hooks.claims_next_team ||
         __kmp_hooks_switches_tasks(thread);
}

// An address that the seats of a team have in common, and a fork does not use.
void *join_marker(const kmp_seat *seat) { return seat->team_state + 1; }

void *state_of_team(const kmp_seat *seat) {
  // Acquires what the library built before it stored the state.
  return __atomic_load_n(seat->team_state, __ATOMIC_ACQUIRE);
}

// The team is half made, so no task may run if the library blocks.
void *ask_for_state(kmp_seat *seat) {
  ++seat->pins;
  void *state = __kmp_hooks->team_fork(seat->team_size);
  --seat->pins;
  return state;
}

void enter(kmp_info_t *thread, bool claimed) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (claimed)
    thread->th.th_hooks.context = seat->context =
        __kmp_hooks->thread_enter(state_of_team(seat), seat->thread_num);
  else
    __kmp_hooks_act_for(thread, seat);
}

// Returns whether the seat has a context of its own.
bool leave(kmp_info_t *thread, kmp_seat *seat) {
  __kmp_hooks_act_for(thread, seat);
  void *context = thread->th.th_hooks.context;
  bool is_own = context != seat->inherited;
  if (is_own && state_of_team(seat))
    __kmp_hooks->thread_leave(context);
  // Archer orders a join only after team_join.
  if (is_own && __tsan_release)
    __tsan_release(join_marker(seat));
  seat->joining = true;
  return is_own;
}

} // namespace

void __kmp_hooks_fork(kmp_info_t *primary, kmp_team_t *team) {
  kmp_hooks_thread &hooks = primary->th.th_hooks;
  kmp_hooks_team &shared = team->t.t_hooks;
  if (hooks.context)
    __kmp_hooks->context_share(hooks.context);
  kmp_seat *seat = take_seat(primary, &shared.state, hooks.context,
                             next_team_switches_tasks(primary));
  bool claimed = std::exchange(hooks.claims_next_team, false);
  void *state = claimed ? ask_for_state(seat) : nullptr;
  KMP_CHECK_UPDATE(shared.state, state);
  KMP_CHECK_UPDATE(shared.inherited, seat->inherited);
  KMP_CHECK_UPDATE(shared.claimed, claimed);
  KMP_CHECK_UPDATE(shared.switches_tasks, seat->switches_tasks);
  if (UNLIKELY(__kmp_lending != nullptr))
    __kmp_lending_start_team(primary, team, claimed);
  // Archer orders a fork before the workers' user code, but team_fork and
  // thread_enter lie between its two events.
  if (__tsan_release)
    __tsan_release(&shared);
}

void __kmp_hooks_primary_enter(kmp_info_t *primary, kmp_team_t *team) {
  // The library may have registered while this fork was under way.
  if (primary->th.th_hooks.own_seat)
    enter(primary, team->t.t_hooks.claimed);
}

void __kmp_hooks_primary_leave(kmp_info_t *primary) {
  // A region that began before the library registered has no seat.
  if (kmp_seat *seat = primary->th.th_hooks.own_seat)
    leave(primary, seat);
}

void __kmp_hooks_join(kmp_info_t *primary) {
  kmp_seat *seat = primary->th.th_hooks.own_seat;
  if (!seat)
    return;
  __kmp_hooks_act_for(primary, seat->opener);
  if (UNLIKELY(seat->opened.size != 0))
    __kmp_lending_end_team(primary);
  if (void *state = state_of_team(seat)) {
    ++seat->pins; // the team is half gone
    if (__tsan_acquire)
      __tsan_acquire(join_marker(seat));
    __kmp_hooks->team_join(state);
  }
  primary->th.th_hooks.own_seat = seat->outer;
}

void __kmp_hooks_worker_enter(kmp_info_t *worker, kmp_team_t *team) {
  // A worker never learns that its last join has ended.
  worker->th.th_hooks.own_seat = nullptr;
  kmp_hooks_team &shared = team->t.t_hooks;
  if (__tsan_acquire)
    __tsan_acquire(&shared);
  take_seat(worker, &shared.state, shared.inherited, shared.switches_tasks);
  if (UNLIKELY(__kmp_lending != nullptr))
    __kmp_lending_enter_team(worker, team);
  enter(worker, shared.claimed);
}

void __kmp_hooks_worker_leave(kmp_info_t *worker) {
  kmp_seat *seat = worker->th.th_hooks.own_seat;
  // The primary thread polls an inherited context in the join. A worker that
  // kept it would still use it when the library takes it to be private again.
  if (seat && !leave(worker, seat))
    __kmp_hooks_act_for(worker, nullptr);
}

void __kmp_hooks_serial_fork(kmp_info_t *thread) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  bool has_new_team = __kmp_hooks_needs_new_serial_team(thread);
  kmp_seat *seat = take_seat(thread, nullptr, hooks.context,
                             next_team_switches_tasks(thread));
  seat->frees_serial_team = has_new_team;
  seat->team_state = &seat->serial_team_state;
  seat->serial_team_state = nullptr;
  if (UNLIKELY(__kmp_lending != nullptr))
    __kmp_lending_start_team(thread, nullptr, hooks.claims_next_team);
  if (std::exchange(hooks.claims_next_team, false)) {
    seat->serial_team_state = ask_for_state(seat);
    enter(thread, true);
  }
}

void __kmp_hooks_serial_join(kmp_info_t *thread) {
  kmp_seat *seat = thread->th.th_hooks.own_seat;
  if (!seat)
    return;
  kmp_taskdata_t *task = seat->implicit_task;
  if (seat->defers_tasks && seat->frees_dependences && task->td_dephash)
    __kmp_dephash_free(thread, std::exchange(task->td_dephash, nullptr));
  if (seat->frees_serial_team) {
    __kmp_acquire_bootstrap_lock(&__kmp_forkjoin_lock);
    __kmp_free_team(thread->th.th_root, thread->th.th_serial_team, nullptr);
    __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
    thread->th.th_serial_team = thread->th.th_team;
  }
  __kmp_hooks_join(thread);
}

void __kmp_hooks_reap(kmp_info_t *thread) {
  for (kmp_seat *seat = thread->th.th_hooks.outermost_seat; seat;) {
    kmp_seat *inner = seat->inner;
    __kmp_free(seat);
    seat = inner;
  }
  __kmp_crew_forget(thread);
  __kmp_task_fiber_free_idle(thread);
  __kmp_hooks_retire_sleeper(thread);
}
