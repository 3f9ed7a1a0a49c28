// A strand runs one task on a fiber, so that the task can be set aside while it
// is blocked. Strands belong to one thread, and only that thread uses them.

#ifndef KMP_STRAND_H
#define KMP_STRAND_H

#include "kmp.h"
#include "kmp_fiber.h"

#pragma GCC visibility push(hidden)

struct kmp_strand {
  kmp_fiber fiber;
  kmp_strand *next; // parked or idle
  kmp_info_t *thread;
  kmp_taskdata_t *task;    // null once it has finished
  kmp_taskdata_t *resumer; // the task that gave it this turn
  // The thread's state when it suspended. An undeferred child of `task` runs on
  // the same strand.
  kmp_taskdata_t *innermost_task;
  kmp_seat *task_seat;
  const char *done; // what it waits for, if known
  unsigned turns_missed;
};

// Makes sure that the thread has an idle strand. Returns false if it cannot.
bool __kmp_strand_reserve(kmp_info_t *thread);
// Runs the task on the reserved strand, until it finishes or is parked.
void __kmp_strand_start(kmp_info_t *thread, kmp_taskdata_t *task);
// On the strand: ends its turn. `done` is as for run_tasks.
void __kmp_strand_suspend(kmp_strand *strand, const void *done);
// Gives the strand that has been parked longest a turn, or only moves it to the
// back if it still waits or does not descend from `ancestor`, which may be
// null. Returns true if the task finished.
bool __kmp_strand_resume_next(kmp_info_t *thread,
                              const kmp_taskdata_t *ancestor);
void __kmp_strand_free_idle(kmp_info_t *thread);

#pragma GCC visibility pop

#endif
