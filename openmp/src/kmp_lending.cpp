// Registration of the lending hooks, and the size of teams that may have
// guests.

#include "kmp_hooks_internal.h"

#include <algorithm>
#include <utility>

const kmp_lending_hooks_t *__kmp_lending;
bool __kmp_lends;

namespace {

// A region with the clause may lie inside another, and each has inner teams.
constexpr int hot_levels = 4;
// Each context keeps the workers of its last team, until the process has this
// many threads for each that a team may have.
constexpr int hoarded_threads_per_core = 4;

bool is_any_root_active() {
  for (int gtid = 0; gtid < __kmp_threads_capacity; ++gtid)
    if (__kmp_root[gtid] && __kmp_root[gtid]->r.r_active)
      return true;
  return false;
}

// A guest must still be on its core when the next team comes.
void keep_inner_teams_hot() {
  int old_levels = __kmp_hot_teams_max_level;
  if (old_levels != 1 || is_any_root_active())
    return;
  for (int gtid = 0; gtid < __kmp_threads_capacity; ++gtid) {
    kmp_info_t *thread = __kmp_threads[gtid];
    if (!thread || !thread->th.th_hot_teams)
      continue;
    auto *larger = static_cast<kmp_hot_team_ptr_t *>(
        __kmp_allocate(hot_levels * sizeof(kmp_hot_team_ptr_t)));
    std::copy_n(thread->th.th_hot_teams, old_levels, larger);
    __kmp_free(std::exchange(thread->th.th_hot_teams, larger));
  }
  __kmp_hot_teams_max_level = hot_levels;
}

// With an infinite blocktime, nobody wakes a sleeper. Two of the barriers
// choose their protocol by it, so it cannot change once workers wait in them.
void allow_sleep() {
  kmp_bar_pat_e pattern = __kmp_barrier_release_pattern[bs_forkjoin_barrier];
  bool may_change = __kmp_all_nth <= 1 ||
                    (pattern != bp_hierarchical_bar && pattern != bp_dist_bar);
  if (may_change && __kmp_dflt_blocktime == KMP_MAX_BLOCKTIME)
    __kmp_dflt_blocktime = KMP_MAX_BLOCKTIME - 1;
}

void admit_guests(int most, int share) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  kmp_seat *seat = thread ? thread->th.th_hooks.own_seat : nullptr;
  if (!seat || !__kmp_lends)
    return;
  __kmp_lending_watch_locks();
  __kmp_save_internal_controls(thread);
  kmp_internal_control_t &icvs = thread->th.th_current_task->td_icvs;
  int level = thread->th.th_team->t.t_active_level;
  kmp_team_sizing &sizing = seat->sizing;
  // The settings may be those that an enclosing context got from this function.
  if (sizing.is_chosen || icvs.nproc != sizing.most)
    sizing.usual = icvs.nproc;
  sizing.raised_levels |= icvs.max_active_levels <= level;
  if (sizing.raised_levels)
    sizing.usual = 1;
  // Otherwise the value was meant for the enclosing team.
  bool is_for_this_level =
      sizing.is_chosen || thread->th.th_team->t.t_level < __kmp_nested_nth.used;
  sizing.own = is_for_this_level ? sizing.usual : std::min(sizing.usual, share);
  sizing.most = std::max(most, sizing.own);
  sizing.is_chosen = false;
  sizing.admits_guests = true;
  icvs.nproc = sizing.most;
  icvs.dynamic = TRUE;
  icvs.max_active_levels = std::max(icvs.max_active_levels, level + 1);
}

void **guest(int thread_num) {
  kmp_team_t *team = __kmp_hooks_this_thread()->th.th_team;
  return &team->t.t_threads[thread_num]->th.th_hooks.guest;
}

int borrow_task(int (*accept)(const void *)) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread && __kmp_hooks_borrow_task(thread, accept);
}

int has_parked_tasks() {
  const kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread && thread->th.th_hooks.parked > 0;
}

const kmp_lending_services_t services = {admit_guests, guest, borrow_task,
                                         has_parked_tasks,
                                         __kmp_hooks_still_sleeps};

void release_hot_team(kmp_info_t *primary, kmp_hot_team_ptr_t &hot) {
  __kmp_acquire_bootstrap_lock(&__kmp_forkjoin_lock);
  kmp_team_t *team = std::exchange(hot.hot_team, nullptr);
  team->t.t_nproc = hot.hot_team_nth; // with those in reserve
  kmp_task_team_t *task_team = primary->th.th_task_team;
  __kmp_free_team(primary->th.th_root, team, nullptr);
  primary->th.th_task_team = task_team;
  __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
}

} // namespace

const kmp_lending_services_t *
kmp_lending_register(int version, const kmp_lending_hooks_t *hooks, int lends) {
  if (version != KMP_LENDING_VERSION)
    return nullptr;
  if (lends) {
    __kmp_serial_initialize();
    __kmp_acquire_bootstrap_lock(&__kmp_forkjoin_lock);
    keep_inner_teams_hot();
    allow_sleep();
    __kmp_lends = true;
    __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
  }
  static kmp_lending_hooks_t copy;
  copy = *hooks;
  __atomic_store_n(&__kmp_lending, &copy, __ATOMIC_RELEASE);
  return &services;
}

int __kmp_lending_size_team(kmp_info_t *thread, int size, const void *code) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  const kmp_team_sizing sizing =
      hooks.task_seat ? hooks.task_seat->sizing : kmp_team_sizing{};
  hooks.is_team_sized = sizing.most != 0;
  if (!hooks.context || thread->th.th_teams_microtask)
    return size;

  const kmp_internal_control_t &icvs = thread->th.th_current_task->td_icvs;
  bool is_default = sizing.most != 0 && !thread->th.th_set_nproc &&
                    !sizing.is_chosen && size == sizing.most;
  // A claimed team has the size that it would have without lending.
  if (hooks.claims_next_team)
    return sizing.raised_levels || is_default ? sizing.usual : size;
  int least = is_default && icvs.dynamic ? sizing.own : size;
  if (hooks.lending_seat || hooks.is_guest)
    return least;

  kmp_lending_request_t request = {code, nullptr, least, least, least};
  if (const ident_t *ident = thread->th.th_ident)
    request.location = ident->psource;
  if (sizing.admits_guests) {
    request.own = std::min(sizing.own, size);
    request.most = size;
  }
  hooks.next_first_guest = request.own;
  hooks.is_team_adjustable = request.least < request.most;
  return __kmp_lending->team_size(&request);
}

int __kmp_lending_start_team(kmp_info_t *primary, kmp_seat *seat) {
  kmp_hooks_thread &hooks = primary->th.th_hooks;
  int first_guest = std::exchange(hooks.next_first_guest, 0);
  hooks.is_team_sized = false;
  if (first_guest == 0)
    return 0;
  hooks.lending_seat = seat;
#if KMP_AFFINITY_SUPPORTED
  // libomp must not move a guest off the core that it is about to be given.
  for (int tid = first_guest; tid < seat->team_size; ++tid) {
    kmp_base_info_t &worker = primary->th.th_team->t.t_threads[tid]->th;
    if (worker.th_hooks.guest)
      KMP_CHECK_UPDATE(worker.th_new_place, worker.th_current_place);
  }
#endif
  __kmp_lending->team_start(seat->team_size);
  return first_guest;
}

void __kmp_lending_enter_team(kmp_info_t *worker, int first_guest) {
  kmp_hooks_thread &hooks = worker->th.th_hooks;
  bool is_guest = first_guest && worker->th.th_info.ds.ds_tid >= first_guest;
  if (is_guest) {
    __kmp_lending->guest_enter(hooks.guest);
  } else if (hooks.is_guest) {
    __kmp_lending->guest_dismiss();
#if KMP_AFFINITY_SUPPORTED
    if (KMP_AFFINITY_CAPABLE() && worker->th.th_affin_mask)
      __kmp_set_system_affinity(worker->th.th_affin_mask, FALSE);
#endif
  }
  KMP_CHECK_UPDATE(hooks.is_guest, is_guest);
}

void __kmp_lending_trim_workers(kmp_info_t *primary) {
  kmp_hooks_thread &hooks = primary->th.th_hooks;
  if (hooks.lending_seat || !std::exchange(hooks.is_team_adjustable, false))
    return;
  int level = primary->th.th_team->t.t_active_level;
  int most = hooks.task_seat->sizing.most;
  if (level > 0 && level < __kmp_hot_teams_max_level &&
      primary->th.th_hot_teams[level].hot_team &&
      TCR_4(__kmp_nth) > hoarded_threads_per_core * most)
    release_hot_team(primary, primary->th.th_hot_teams[level]);
}
