/* The part of the libomp fork's interface with which a library follows what
   threads do, and lets those that wait work for others. See kmp_hooks.h for
   contexts and seats.

   A guest is a worker of a team beyond the threads that its context has of its
   own. The library decides on which processors a guest runs. */

#ifndef KMP_LENDING_H
#define KMP_LENDING_H

#include "kmp_hooks.h"

#ifdef __cplusplus
extern "C" {
#endif

#define KMP_LENDING_VERSION 1

/* What a thread that finds nothing to do should do with its processor. */
typedef enum kmp_lending_advice {
  kmp_lending_keep,  /* whatever the wait policy says */
  kmp_lending_yield, /* the same, but let others run at each turn */
  kmp_lending_sleep  /* sleep now, or yield where the wait cannot sleep */
} kmp_lending_advice_t;

/* A team that a thread with a context is about to open. */
typedef struct kmp_lending_request {
  const void *code;     /* tells the regions of a program apart */
  const char *location; /* ";file;function;line;column;;", or null */
  int own;              /* threads that are no guests */
  int least, most;      /* the sizes that OpenMP allows */
} kmp_lending_request_t;

/* Calls from libomp into the library. */
typedef struct kmp_lending_hooks {
  /* A turn of a wait found nothing to do. `place` tells waits apart. */
  kmp_lending_advice_t (*idle)(kmp_hooks_wait_t construct, const void *place);
  /* A wait has ended, or a task starts in the current context. */
  void (*busy)(void);

  /* Returns the team's size. libomp may still give it fewer threads. Until
     team_end, these three are not called for teams inside it. */
  int (*team_size)(const kmp_lending_request_t *request);
  /* Before any thread of that team runs. */
  void (*team_start)(int size);
  /* After its join. */
  void (*team_end)(void);
  /* On a guest, before its user code. */
  void (*guest_enter)(void *guest);
  /* On a former guest, before libomp binds it as an ordinary worker again. */
  void (*guest_dismiss)(void);

  /* A task that other contexts could borrow has been queued. */
  void (*task_queued)(void);
} kmp_lending_hooks_t;

/* Calls from the library into libomp. */
typedef struct kmp_lending_services {
  /* Lets the teams that the calling implicit task opens have guests, and up to
     `most` threads. Sets the task's dyn-var, nthreads-var and
     max-active-levels-var to match. The context's own threads are as many as a
     team would have had, but no more than `share` unless the user chose so. */
  void (*admit_guests)(int most, int share);
  /* In team_start: where the library keeps its state for a guest. It is null
     the first time. */
  void **(*guest)(int thread_num);
  /* Starts a ready task of another context of the calling thread's team, if
     `accept` agrees to it. Returns nonzero if one started; it may be parked.
     `code` tells kinds of task apart. `accept` runs under a queue's lock. */
  int (*borrow_task)(int (*accept)(const void *code));
  /* Whether tasks are parked on the calling thread. */
  int (*has_parked_tasks)(void);
  /* Whether the sleep that sleep_begin announced goes on, with nothing having
     come to end it. */
  int (*still_sleeps)(void *sleeper);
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
