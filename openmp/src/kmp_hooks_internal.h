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

// Static upstream; a patch shares it.
void __kmp_alloc_task_deque(kmp_info_t *thread, kmp_thread_data_t *thread_data);

// kmp_hooks_queue.cpp

// Whether a task of the thread's current context can be in a queue at all.
bool __kmp_hooks_may_have_ready_task(const kmp_info_t *thread);
// Takes one out, with its mutexinoutset locks, or returns null. A thread that
// is pinned gets only what the constraint on tied tasks allows.
kmp_taskdata_t *__kmp_hooks_take_ready_task(kmp_info_t *thread);

// kmp_hooks_schedule.cpp

int __kmp_hooks_run_tasks(kmp_info_t *thread, const void *done);
// The part of a wait loop's turn that concerns parked tasks. Returns true if a
// task started or finished.
bool __kmp_hooks_switch_in_wait(kmp_info_t *thread, kmp_hooks_wait_t construct,
                                uint64_t turn);

// kmp_hooks_wait.cpp

bool __kmp_hooks_poll(kmp_info_t *thread, kmp_hooks_wait_t construct,
                      uint64_t turn);
void __kmp_hooks_wake(void *handle);
void __kmp_hooks_retire_sleeper(kmp_info_t *thread);

#pragma GCC visibility pop

#endif
