// A task fiber runs one task at a time on a stack of its own, so that the task
// can be parked while it is blocked. Only the thread that it is bound to uses
// it.

#ifndef KMP_TASK_FIBER_H
#define KMP_TASK_FIBER_H

#include "kmp.h"
#include "kmp_fiber.h"

#pragma GCC visibility push(hidden)

struct kmp_task_fiber : kmp_fiber {
  kmp_task_fiber *next; // parked or idle
  kmp_info_t *thread;
  kmp_taskdata_t *task;    // null once it has finished
  kmp_taskdata_t *resumer; // the task that gave it this turn
  // The thread's state when it suspended. An undeferred child of `task` runs on
  // the same fiber.
  kmp_taskdata_t *innermost_task;
  kmp_seat *task_seat;
  const char *done; // what it waits for, if known
  unsigned turns_missed;
  // The task would be on another thread without lending, or descends from one.
  bool is_borrowed;
};

// kmp_fiber_pool.cpp

// Makes sure that the thread has an idle fiber. Returns false if it cannot.
bool __kmp_task_fiber_reserve(kmp_info_t *thread);
// Takes the reserved fiber.
kmp_task_fiber *__kmp_task_fiber_take(kmp_info_t *thread);
void __kmp_task_fiber_release(kmp_info_t *thread, kmp_task_fiber *fiber);
void __kmp_task_fiber_free_idle(kmp_info_t *thread);

// kmp_task_fiber.cpp

// Makes an idle fiber the thread's.
void __kmp_task_fiber_bind(kmp_info_t *thread, kmp_task_fiber *fiber);
// Runs the task on the reserved fiber, until it finishes or is parked.
void __kmp_task_fiber_start(kmp_info_t *thread, kmp_taskdata_t *task,
                            bool is_borrowed = false);
// On the fiber: ends its turn. `done` is as for run_tasks.
void __kmp_task_fiber_suspend(kmp_task_fiber *fiber, const void *done);
// Gives the fiber that has been parked longest a turn, or only moves it to the
// back if it still waits or does not descend from `ancestor`, which may be
// null. Returns true if the task finished.
bool __kmp_task_fiber_resume_next(kmp_info_t *thread,
                                  const kmp_taskdata_t *ancestor);
// Gives each borrowed fiber that is parked a turn. Returns true if one
// finished.
bool __kmp_task_fiber_resume_borrowed(kmp_info_t *thread);

#pragma GCC visibility pop

#endif
