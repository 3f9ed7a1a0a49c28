// Registration, and the services that the library calls.

#include "kmp_hooks_internal.h"

#include <cstddef>
#include <pthread.h>

static_assert(offsetof(kmp_base_team_t, t_threads) / CACHE_LINE ==
                  (offsetof(kmp_base_team_t, t_hooks) + sizeof(kmp_hooks_team) -
                   1) /
                      CACHE_LINE,
              "workers must find the team's state in a line they read anyway");
static_assert((sizeof(kmp_taskdata_t) -
               offsetof(kmp_taskdata_t, td_target_data) -
               sizeof(kmp_target_data_t)) +
                      sizeof(kmp_hooks_task) <
                  CACHE_LINE,
              "the hooks must not make a task a cache line longer");

const kmp_hooks_t *__kmp_hooks;
bool __kmp_hooks_poll_everywhere;

namespace {

void claim_next_team() {
  __kmp_entry_thread()->th.th_hooks.claims_next_team = true;
}

// libomp forks a league of teams as it does a parallel region.
bool is_directly_in_teams(const kmp_info_t *thread) {
  return thread->th.th_teams_microtask &&
         thread->th.th_team->t.t_level <= thread->th.th_teams_level;
}

int position(kmp_hooks_position_t *result) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  kmp_seat *seat = thread ? thread->th.th_hooks.task_seat : nullptr;
  if (!seat || is_directly_in_teams(thread))
    return 0;
  result->team = seat->team_state;
  result->seat = &seat->context;
  result->team_size = seat->team_size;
  result->thread_num = seat->thread_num;
  result->seat_is_shared = thread->th.th_current_task != seat->implicit_task ||
                           KMP_ATOMIC_LD_RLX(&seat->has_uncounted_tasks) ||
                           KMP_ATOMIC_LD_ACQ(&seat->live_tasks) != 0;
  return 1;
}

void refresh_context() {
  if (kmp_info_t *thread = __kmp_hooks_this_thread())
    __kmp_hooks_act_for(thread, thread->th.th_hooks.task_seat);
}

int run_tasks(const void *done) {
  kmp_info_t *thread = __kmp_hooks_this_thread();
  return thread ? __kmp_hooks_run_tasks(thread, done) : 0;
}

void fulfill_event(uintptr_t event) {
  auto *const completion = reinterpret_cast<kmp_event_t *>(event);
  if (__tsan_release)
    __tsan_release(completion);
  __kmp_fulfill_event(completion);
}

void poll_everywhere() {
  __kmp_hooks_poll_everywhere = true;
  pthread_atfork(nullptr, nullptr, [] { __kmp_hooks_poll_everywhere = false; });
}

const kmp_hooks_services_t services = {
    claim_next_team,  position,      refresh_context, run_tasks,
    __kmp_hooks_wake, fulfill_event, poll_everywhere};

} // namespace

const kmp_hooks_services_t *kmp_hooks_register(int version,
                                               const kmp_hooks_t *hooks) {
  if (version != KMP_HOOKS_VERSION)
    return nullptr;
  static kmp_hooks_t copy;
  copy = *hooks;
  __atomic_store_n(&__kmp_hooks, &copy, __ATOMIC_RELEASE);
  return &services;
}
