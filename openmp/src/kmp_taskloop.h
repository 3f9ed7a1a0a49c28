// How many tasks a taskloop gets under lending, if the program leaves that
// open.
//
// libomp makes ten for each member. But a rank's members mostly share one core,
// where a task costs as much as 100 ns of work and gains nothing. So a loop
// gets tasks in proportion to the time that it has taken before.

#ifndef KMP_TASKLOOP_H
#define KMP_TASKLOOP_H

#include "kmp.h"

#pragma GCC visibility push(hidden)

extern bool __kmp_sizes_taskloops;

// As the thread's current task begins the loop whose tasks are like `pattern`.
kmp_uint64 __kmp_taskloop_tasks(const kmp_info_t *thread,
                                const kmp_task_t *pattern, kmp_uint64 trips);
// Once the tasks of a taskgroup are complete.
void __kmp_taskloop_end(const kmp_taskgroup_t *group);

#pragma GCC visibility pop

#endif
