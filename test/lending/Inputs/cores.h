/* Finds out where the members of a team run. */
#pragma once

#include "meeting.h"

#include <sys/syscall.h>

/* sched_getcpu asks the thread's own kernel thread, which may be asleep. */
static inline int current_cpu(void) {
  unsigned cpu;
  syscall(SYS_getcpu, &cpu, NULL, NULL);
  return (int)cpu;
}

/* The ranks are bound, so only a loan takes a member to another CPU. */
static inline void await_other_core(void) {
  const int home = current_cpu();
  int has_moved = 0;
#pragma omp parallel num_threads(2)
  if (omp_get_thread_num() == 0) {
    AWAIT(LOAD(has_moved));
  } else {
    AWAIT(current_cpu() != home);
    STORE(has_moved, 1);
  }
}
