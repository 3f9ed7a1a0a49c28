/* The part of the libomp fork's interface with which a library follows what
   threads do, and lets those that wait work for others. See kmp_hooks.h for
   contexts and seats.

   A team may have more members than its opener has processors. Those beyond
   them are guests. A guest has a stack and thread-local storage like any
   thread, but its kernel thread sleeps. It is carried instead: by another
   member while that one waits, or by a thread of the library. The members of
   such teams form a crew. */

#ifndef KMP_LENDING_H
#define KMP_LENDING_H

#include "kmp_hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KMP_LENDING_VERSION 2

typedef struct kmp_crew kmp_crew_t;

/* What a thread that finds nothing to do should do with its processor. */
typedef enum kmp_lending_advice {
  kmp_lending_keep,  /* whatever the wait policy says */
  kmp_lending_yield, /* the same, but let others run at each turn */
  kmp_lending_sleep  /* sleep now, or yield where the wait cannot sleep */
} kmp_lending_advice_t;

/* What came of letting the other members of a crew run. */
typedef enum kmp_lending_turn {
  kmp_lending_none_ready,
  kmp_lending_only_polled,
  kmp_lending_worked
} kmp_lending_turn_t;

/* How much help a crew could use. The fork stores to it atomically, and it may
   lie in memory that other processes read. */
typedef struct kmp_lending_demand {
  int guests;    /* of the team that is running, or 0 */
  unsigned beat; /* changes whenever the primary's processor changes work */
} kmp_lending_demand_t;

/* A team that was not claimed. */
typedef struct kmp_lending_team {
  int size;
  const char *location; /* ";file;function;line;column;;", or null */
  /* The library may set the rest, which is zero at first. */
  kmp_crew_t *crew; /* used by one primary thread at a time */
  int own;          /* with a crew: the members that are no guests */
  int64_t began;
} kmp_lending_team_t;

/* Calls from libomp into the library. */
typedef struct kmp_lending_hooks {
  /* A turn of a wait found nothing to do. `place` tells waits apart. */
  kmp_lending_advice_t (*idle)(kmp_hooks_wait_t construct, const void *place);
  /* Such a wait has ended, or a task starts in the current context. */
  void (*busy)(void);
  /* On the primary thread, before any member runs and after the join. */
  void (*team_start)(kmp_lending_team_t *team);
  void (*team_end)(const kmp_lending_team_t *team);
} kmp_lending_hooks_t;

/* Calls from the library into libomp. */
typedef struct kmp_lending_services {
  /* Lets the calling implicit task open active teams, of `size` threads unless
     the user has chosen a size for them. Claimed teams are not affected. */
  void (*size_teams)(int size);

  /* It lives as long as the process. Null if guests cannot be carried on this
     processor, or with the barriers that the user has chosen. */
  kmp_crew_t *(*new_crew)(kmp_lending_demand_t *demand);
  /* On a thread of the library: runs a member that is ready, until it waits.
     Members that are no guests are taken only when they starve. */
  kmp_lending_turn_t (*carry)(kmp_crew_t *crew);
  /* Whether a member has been ready since the previous call, and has not run.
     The others may be blocked outside OpenMP, waiting for it. For one thread at
     a time. */
  int (*has_starving_member)(kmp_crew_t *crew);
  /* For a thread that waits in the library, and may be a member of a crew.
     Returns nonzero if another member has run on its processor. */
  int (*give_way)(void);

  /* Starts a ready task of another context of the calling thread's team, if
     `accept` agrees to it. Returns nonzero if one started; it may be parked.
     `code` tells kinds of task apart. `accept` runs under a queue's lock. */
  int (*borrow_task)(int (*accept)(const void *code));
  /* Whether tasks are parked on the calling thread. */
  int (*has_parked_tasks)(void);
} kmp_lending_services_t;

/* Installs the hooks, once, after kmp_hooks_register and outside any region.
   Unless `lends` is nonzero, they only follow what threads do. Returns null if
   `version` is not the fork's. */
typedef const kmp_lending_services_t *
kmp_lending_register_t(int version, const kmp_lending_hooks_t *, int lends);
kmp_lending_register_t kmp_lending_register;

#ifdef __cplusplus
}
#endif

#endif
