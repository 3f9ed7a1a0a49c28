// Every form of task reduction, with a blocking call inside each update.
#pragma once

#include "queries.h"

#include <omp.h>

enum { terms = 12, whole = terms * (terms + 1) / 2 };

static inline long receive_term(int item) {
  long term;
  MPI_Recv(&term, 1, MPI_LONG, 0, item, MPI_COMM_SELF, MPI_STATUS_IGNORE);
  return term;
}

static inline long send_term(int item) {
  const long term = item + 1;
  MPI_Send(&term, 1, MPI_LONG, 0, item, MPI_COMM_SELF);
  return 0;
}

// Returns item + 1, after probes that let the thread's other tasks run.
static inline long ask(int item) {
  for (int probe = 0, found; probe < 512; ++probe)
    MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
  return item + 1;
}

// The read comes before the call whatever the compiler would choose.
#define ADD_TERM(variable, item)                                               \
  do {                                                                         \
    const long before = (variable);                                            \
    (variable) = before + ask(item);                                           \
  } while (0)

typedef struct {
  long sum, mark;
} Marked;

static inline void start_marked(Marked *copy, const Marked *original) {
  *copy = (Marked){0, original->mark};
}

static inline void add_marked(Marked *to, const Marked *copy) {
  EXPECT(copy->mark == to->mark);
  to->sum += copy->sum;
}

#pragma omp declare reduction(marked:Marked : add_marked(&omp_out, &omp_in))   \
    initializer(start_marked(&omp_priv, &omp_orig))

static inline void check_taskloop(int length) {
  long sum = 0, fixed[3] = {0}, *varying = calloc(length, sizeof(long));
  Marked marked = {0, 7};
#pragma omp taskloop grainsize(1)                                              \
    reduction(+ : sum, fixed, varying[ : length]) reduction(marked : marked)
  for (int item = 0; item < terms; ++item) {
    ADD_TERM(sum, item);
    ADD_TERM(fixed[2], item);
    ADD_TERM(varying[length - 1], item);
    ADD_TERM(marked.sum, item);
  }
  EXPECT(sum == whole && fixed[2] == whole && varying[length - 1] == whole &&
         marked.sum == whole);
  free(varying);
}

static inline void check_nested_tasks(void) {
  long sum = 0;
#pragma omp taskgroup task_reduction(+ : sum)
  for (int item = 0; item < terms; ++item) {
#pragma omp task in_reduction(+ : sum) if (item % 4 != 3)
    {
#pragma omp task in_reduction(+ : sum)
      ADD_TERM(sum, item);
      ADD_TERM(sum, item);
    }
  }
  EXPECT(sum == 2 * whole);
}

// The implicit tasks take part too.
static inline void check_modifier(int threads) {
  long sum = 0, looped = 0;
#pragma omp parallel num_threads(threads) reduction(task, + : sum)
  {
    for (int item = omp_get_thread_num(); item < terms;
         item += omp_get_num_threads()) {
#pragma omp task in_reduction(+ : sum)
      ADD_TERM(sum, item);
      ADD_TERM(sum, item);
    }
  }
#pragma omp parallel num_threads(threads)
#pragma omp for reduction(task, + : looped)
  for (int item = 0; item < terms; ++item) {
#pragma omp task in_reduction(+ : looped)
    ADD_TERM(looped, item);
    ADD_TERM(looped, item);
  }
  EXPECT(sum == 2 * whole && looped == 2 * whole);
}

static inline void check_reductions(void) {
  check_taskloop(5);
  check_nested_tasks();
  omp_set_max_active_levels(2);
  check_modifier(1);
  check_modifier(2);
}
