/* The interface between the libomp fork and a library that attaches state to
   teams. The fork knows nothing of MPI: teams and contexts are opaque.

   Every implicit task has a seat, which holds one context pointer (at first
   null). An explicit task uses the seat of the task that created it. The
   implicit tasks of an inner team start with the context of the task that
   opened the team. */

#ifndef KMP_HOOKS_H
#define KMP_HOOKS_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KMP_HOOKS_VERSION 2
#define KMP_HOOKS_SET_ASIDE 2

/* The OpenMP construct in which a thread waits. */
typedef enum kmp_hooks_wait {
  kmp_hooks_wait_barrier,
  kmp_hooks_wait_taskwait,
  kmp_hooks_wait_taskgroup,
  kmp_hooks_wait_join,
  kmp_hooks_wait_other /* locks, critical, ordered, dependences */
} kmp_hooks_wait_t;

/* Calls from libomp into the library. */
typedef struct kmp_hooks {
  /* On the primary thread of a team that claim_next_team announced, once its
     size is final and before any of its threads runs user code. No libomp lock
     is held, and the call may block. Returns the team's state, never null. */
  void *(*team_fork)(int size);
  /* On each thread of such a team, before its user code. Returns the context
     for its seat, which becomes the current one without a context_switch. */
  void *(*thread_enter)(void *team, int thread_num);
  /* When the user code of an implicit task ends, before the join, if the team
     has state and the seat holds another context than it inherited. The
     context stays current through the join. */
  void (*thread_leave)(void *context);
  /* On the primary thread of a team that has state, after the join: all its
     threads have left and all its tasks are complete. */
  void (*team_join)(void *team);

  /* The calling thread's current context changes, perhaps to null. */
  void (*context_switch)(void *context);
  /* Other threads may come to use the calling thread's current context: it is
     about to create a task or open an inner team. */
  void (*context_share)(void *context);

  /* Once per turn of a wait loop, on a thread with a current context. `turn`
     counts from 0 in each wait, and again when the thread has started a task or
     another member of its crew has run (see kmp_lending.h). Returns nonzero if
     work was done, which restarts the time before the thread sleeps. A worker
     may go on polling after team_join, until its next region. */
  int (*poll)(kmp_hooks_wait_t construct, uint64_t turn);
  /* Before such a thread sleeps. Returns the longest sleep in nanoseconds:
     0 forbids it and a negative value leaves it unbounded. `sleeper` is for
     wake. */
  int64_t (*sleep_begin)(void *sleeper);
} kmp_hooks_t;

/* Where the calling task stands in its innermost team. */
typedef struct kmp_hooks_position {
  /* The team's state: null at the fork unless team_fork gave it. Whoever
     stores to it (atomically) gets thread_leave and team_join. */
  void **team;
  /* The task's seat. Store to it atomically, then call refresh_context. */
  void **seat;
  int team_size;
  int thread_num; /* of the thread that the seat belongs to */
  /* Zero only if the caller is the seat's implicit task and no explicit task
     made from that seat can still run. */
  int seat_is_shared;
} kmp_hooks_position_t;

/* Calls from the library into libomp. */
typedef struct kmp_hooks_services {
  /* The next team that the calling thread forks, serialized or not, gets
     team_fork. Only in such a team, and in those inside it, can run_tasks set a
     task aside. Other teams schedule their tasks as upstream does. */
  void (*claim_next_team)(void);
  /* Returns 0 outside any parallel region. */
  int (*position)(kmp_hooks_position_t *position);
  /* Makes the content of the calling task's seat the current context. */
  void (*refresh_context)(void);
  /* A scheduling point for a task that is blocked in the library: gives other
     tasks of the current context a turn. Returns 1 if one started or
     finished, and KMP_HOOKS_SET_ASIDE if the caller was only set aside for a
     while. In both cases it should not sleep yet. `done` may be null, or
     point to a byte that becomes nonzero when the wait ends and that polling
     the context is enough to set; the task may then get fewer turns until it
     is. */
  int (*run_tasks)(const void *done);
  /* Ends a sleep that sleep_begin announced. Any thread may call it, also
     after the sleep has ended. */
  void (*wake)(void *sleeper);
  /* omp_fulfill_event, from any thread. */
  void (*fulfill_event)(uintptr_t event);
  /* From now on threads without a context get poll and sleep_begin too, unless
     they are workers between regions, or in a child of this process. */
  void (*poll_everywhere)(void);
} kmp_hooks_services_t;

/* Installs the hooks, once, before any team uses them. Returns null if
   `version` is not the fork's. Look it up by name: stock libomp lacks it. */
typedef const kmp_hooks_services_t *kmp_hooks_register_t(int version,
                                                         const kmp_hooks_t *);
kmp_hooks_register_t kmp_hooks_register;

#ifdef __cplusplus
}
#endif

#endif
