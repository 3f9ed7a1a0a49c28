// What the files of the hooks call in each other.

#ifndef KMP_HOOKS_INTERNAL_H
#define KMP_HOOKS_INTERNAL_H

#include "kmp.h"

#pragma GCC visibility push(hidden)

// Returns null if libomp does not know the calling thread.
inline kmp_info_t *__kmp_hooks_this_thread() {
  int gtid = __kmp_get_gtid();
  return gtid >= 0 ? __kmp_threads[gtid] : nullptr;
}

// The thread must go on with the running code, or with what OpenMP lets run on
// top of it.
inline bool __kmp_hooks_is_pinned(const kmp_seat *seat) {
  return seat->pins > 0 || !seat->switches_tasks;
}

// Static upstream; a patch shares it.
void __kmp_alloc_task_deque(kmp_info_t *thread, kmp_thread_data_t *thread_data);

// kmp_hooks_queue.cpp

bool __kmp_hooks_has_task_queues(const kmp_info_t *thread);
// Whether a task of the thread's current context can be in a queue at all.
bool __kmp_hooks_may_have_ready_task(const kmp_info_t *thread);
// Takes one out, with its mutexinoutset locks, or returns null. A thread that
// is pinned gets only what the constraint on tied tasks allows.
kmp_taskdata_t *__kmp_hooks_take_ready_task(kmp_info_t *thread);
// Takes out a task of another context that `accept` agrees to, or returns null.
kmp_taskdata_t *__kmp_hooks_take_foreign_task(kmp_info_t *thread,
                                              int (*accept)(const void *code));

// kmp_hooks_schedule.cpp

// A scheduling point that the compiler does not know of.
int __kmp_hooks_run_tasks(kmp_info_t *thread, const void *done);
// The part of a wait loop's turn that concerns parked tasks. Returns true if a
// task started or finished.
bool __kmp_hooks_switch_in_wait(kmp_info_t *thread, kmp_hooks_wait_t construct,
                                uint64_t turn);
bool __kmp_hooks_borrow_task(kmp_info_t *thread, int (*accept)(const void *));
// Switches between a thread's own code and the task that it has borrowed, even
// if one of them holds a lock. Returns true if the caller should not sleep.
bool __kmp_hooks_switch_with_borrowed(kmp_info_t *thread);

// kmp_reduction.cpp

bool __kmp_reduction_uses_thread_copies(const kmp_taskdata_t *task);
// Whether another task holds copies that `task` uses.
bool __kmp_reduction_must_wait(const kmp_info_t *thread,
                               const kmp_taskdata_t *task);
// For the thread's current task.
void __kmp_reduction_hold(const kmp_info_t *thread, bool holds);

// kmp_hooks_wait.cpp

bool __kmp_hooks_poll(kmp_info_t *thread, kmp_hooks_wait_t construct,
                      uint64_t turn);
void __kmp_hooks_wake(void *handle);
void __kmp_hooks_retire_sleeper(kmp_info_t *thread);

// kmp_lending.cpp

// For a team that is about to be forked, and for one that has been joined.
// `team` is null if it is serialized.
void __kmp_lending_start_team(kmp_info_t *primary, kmp_team_t *team,
                              bool is_claimed);
void __kmp_lending_end_team(kmp_info_t *primary);
void __kmp_lending_enter_team(kmp_info_t *worker, const kmp_team_t *team);

// kmp_lending_locks.cpp

void __kmp_lending_watch_locks();

#pragma GCC visibility pop

#endif
