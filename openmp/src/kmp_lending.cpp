// Registration of the lending hooks, and the teams that may have guests.

#include "kmp_crew.h"
#include "kmp_hooks_internal.h"
#include "kmp_taskloop.h"

#include <algorithm>
#include <pthread.h>
#include <utility>

const kmp_lending_hooks_t *__kmp_lending;

namespace {

// A region with the clause may lie inside another, and each has inner teams.
constexpr int hot_levels = 4;

bool is_any_root_active() {
  for (int gtid = 0; gtid < __kmp_threads_capacity; ++gtid)
    if (__kmp_root[gtid] && __kmp_root[gtid]->r.r_active)
      return true;
  return false;
}

// Sending a guest to the thread pool and fetching it takes system calls.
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

void size_teams(int size) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  kmp_seat *seat = thread ? thread->th.th_hooks.own_seat : nullptr;
  if (!seat)
    return;
  __kmp_lending_watch_locks();
  __kmp_save_internal_controls(thread);
  kmp_internal_control_t &icvs = thread->th.th_current_task->td_icvs;
  int level = thread->th.th_team->t.t_active_level;
  kmp_team_sizing &sizing = seat->sizing;
  // The settings may be those that an enclosing context got from this function.
  if (sizing.is_chosen || icvs.nproc != sizing.most)
    sizing.usual = icvs.nproc;
  // Otherwise the value was meant for the enclosing team.
  bool is_for_this_level =
      sizing.is_chosen || thread->th.th_team->t.t_level < __kmp_nested_nth.used;
  sizing.most = is_for_this_level ? icvs.nproc : size;
  sizing.raised_levels |= icvs.max_active_levels <= level;
  if (sizing.raised_levels)
    sizing.usual = 1;
  sizing.is_chosen = false;
  icvs.nproc = sizing.most;
  icvs.dynamic = FALSE;
  icvs.max_active_levels = std::max(icvs.max_active_levels, level + 1);
}

int give_way() {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread &&
         __kmp_crew_give_way(thread, nullptr, 0) != kmp_lending_none_ready;
}

int borrow_task(int (*accept)(const void *)) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread && __kmp_hooks_borrow_task(thread, accept);
}

int has_parked_tasks() {
  const kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread && thread->th.th_hooks.parked > 0;
}

const kmp_lending_services_t services = {
    size_teams,       __kmp_crew_create,
    __kmp_crew_carry, __kmp_crew_has_starving_member,
    give_way,         borrow_task,
    has_parked_tasks};

// A claimed team inside an active one has one thread by default.
kmp_team_sizing sizing_inside_team(int most) { return {1, most, false, false}; }

// Workers keep their part in a crew from one region to the next.
void assign_crew(kmp_info_t *primary, kmp_team_t *team, kmp_crew *crew,
                 int first_guest) {
  kmp_hooks_team &shared = team->t.t_hooks;
  if (team->t.t_crew != crew || shared.first_guest != first_guest) {
    if (team->t.t_crew)
      __kmp_crew_disband(team->t.t_crew, primary);
    team->t.t_crew = crew;
    shared.first_guest = static_cast<uint16_t>(first_guest);
  }
#if KMP_AFFINITY_SUPPORTED
  // A guest that moved to a new place would take its carrier along.
  if (crew && team->t.t_proc_bind != proc_bind_false)
    for (int tid = first_guest; tid < team->t.t_nproc; ++tid) {
      kmp_base_info_t &guest = team->t.t_threads[tid]->th;
      KMP_CHECK_UPDATE(guest.th_new_place, guest.th_current_place);
    }
#endif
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
    __kmp_sizes_taskloops = true;
    __kmp_release_bootstrap_lock(&__kmp_forkjoin_lock);
  }
  // The child has none of the library's threads.
  pthread_atfork(nullptr, nullptr, [] {
    __kmp_lending = nullptr;
    __kmp_guest_count = 0;
  });
  static kmp_lending_hooks_t copy;
  copy = *hooks;
  __atomic_store_n(&__kmp_lending, &copy, __ATOMIC_RELEASE);
  return &services;
}

// A claimed team has the size that it would have without lending.
int __kmp_lending_size_team(const kmp_info_t *thread, int size) {
  const kmp_seat *seat = thread->th.th_hooks.task_seat;
  if (!seat || seat->sizing.most == 0 || thread->th.th_teams_microtask)
    return size;
  const kmp_team_sizing &sizing = seat->sizing;
  bool is_default =
      !thread->th.th_set_nproc && !sizing.is_chosen && size == sizing.most;
  return sizing.raised_levels || is_default ? sizing.usual : size;
}

void __kmp_lending_start_team(kmp_info_t *primary, kmp_team_t *team,
                              bool is_claimed) {
  kmp_seat *seat = primary->th.th_hooks.own_seat;
  if (seat->opener)
    seat->sizing = seat->opener->sizing;
  kmp_lending_team_t &opened = seat->opened;
  if (!is_claimed && !primary->th.th_teams_microtask) {
    const ident_t *ident = team ? team->t.t_ident : primary->th.th_ident;
    opened = {seat->team_size, ident ? ident->psource : nullptr, nullptr, 0, 0};
    __kmp_lending->team_start(&opened);
  }
  if (!team)
    return;
  seat->sizing = sizing_inside_team(seat->sizing.most);
  KMP_CHECK_UPDATE(team->t.t_hooks.most,
                   static_cast<uint16_t>(seat->sizing.most));
  // A small team has no guests, but its workers stay in the crew.
  int guests = opened.size - opened.own;
  bool has_crew = opened.crew != nullptr;
  if (has_crew && guests > 0)
    has_crew = __kmp_crew_start_team(primary, opened.crew, guests);
  assign_crew(primary, team, has_crew ? opened.crew : nullptr,
              has_crew ? opened.own : 0);
  if (!has_crew || guests <= 0)
    opened.crew = nullptr;
}

void __kmp_lending_end_team(kmp_info_t *primary) {
  kmp_lending_team_t &opened = primary->th.th_hooks.own_seat->opened;
  if (opened.crew && opened.size > 1)
    __kmp_crew_end_team(primary, opened.crew);
  if (__kmp_lending)
    __kmp_lending->team_end(&opened);
  opened = {};
}

void __kmp_lending_enter_team(kmp_info_t *worker, const kmp_team_t *team) {
  const kmp_hooks_team &shared = team->t.t_hooks;
  worker->th.th_hooks.own_seat->sizing = sizing_inside_team(shared.most);
  __kmp_crew_enter_team(worker, shared.first_guest ? team->t.t_crew : nullptr,
                        worker->th.th_info.ds.ds_tid >= shared.first_guest);
}

void __kmp_hooks_free_team(kmp_team_t *team) {
  team->t.t_crew = nullptr;
  team->t.t_hooks.first_guest = 0;
  // libomp forgets the workers that a root's hot team has in reserve.
  int &size = team->t.t_nproc;
  while (size < team->t.t_max_nproc && team->t.t_threads[size] &&
         team->t.t_threads[size]->th.th_team == team)
    ++size;
  for (int tid = 1; tid < team->t.t_nproc; ++tid)
    __kmp_hooks_dismiss(team->t.t_threads[tid]);
}
