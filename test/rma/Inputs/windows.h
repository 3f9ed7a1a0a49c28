/* What the one-sided tests share. */
#pragma once

#include "scenarios.h"

enum Flavor { CREATE, ALLOCATE, SHARED, DYNAMIC, FLAVORS };
enum { RANKS = 4 };

/* A zeroed window of any flavor, addressed in bytes from start[target]. */
typedef struct {
  MPI_Win win;
  MPI_Comm comm;
  enum Flavor flavor;
  int rank, left, right;
  void *base;
  MPI_Aint start[RANKS];
} Window;

static inline Window open_window(enum Flavor flavor, MPI_Aint size,
                                 MPI_Comm comm) {
  Window w = {.comm = comm, .flavor = flavor};
  MPI_Comm_rank(comm, &w.rank);
  w.left = (w.rank + RANKS - 1) % RANKS;
  w.right = (w.rank + 1) % RANKS;
  MPI_Aint start = 0;
  if (flavor == ALLOCATE) {
    MPI_Win_allocate(size, 1, MPI_INFO_NULL, comm, &w.base, &w.win);
  } else if (flavor == SHARED) {
    MPI_Win_allocate_shared(size, 1, MPI_INFO_NULL, comm, &w.base, &w.win);
  } else if (flavor == CREATE) {
    w.base = malloc(size);
    MPI_Win_create(w.base, size, 1, MPI_INFO_NULL, comm, &w.win);
  } else {
    w.base = malloc(size);
    MPI_Win_create_dynamic(MPI_INFO_NULL, comm, &w.win);
    MPI_Win_attach(w.win, w.base, size);
    MPI_Get_address(w.base, &start);
  }
  memset(w.base, 0, size);
  MPI_Allgather(&start, 1, MPI_AINT, w.start, 1, MPI_AINT, comm);
  return w;
}

static inline void close_window(Window *w) {
  MPI_Win_free(&w->win);
  EXPECT(w->win == MPI_WIN_NULL);
  if (w->flavor == CREATE || w->flavor == DYNAMIC)
    free(w->base);
}

/* Inside MPI_Win_lock_all: afterwards all see all that was done. */
static inline void settle(const Window *w) {
  MPI_Win_flush_all(w->win);
  MPI_Barrier(w->comm);
  MPI_Win_sync(w->win);
}

static inline int world_rank(void) { return rank_in(MPI_COMM_WORLD); }

static inline int host_sees_one_node(void) {
  MPI_Comm node;
  int on_node, in_job;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
                      &node);
  MPI_Comm_size(node, &on_node);
  MPI_Comm_size(MPI_COMM_WORLD, &in_job);
  MPI_Comm_free(&node);
  return on_node == in_job;
}

/* Runs the test on a window of each flavor. World rank 1 comes last in it, so
   the ranks of a process need not be consecutive. */
static inline int run_on_each_flavor(void (*test)(Window *), MPI_Aint size) {
  MPI_Init(NULL, NULL);
  const int on_one_node = host_sees_one_node();
#pragma omp parallel mpi
  {
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, 0, world_rank() == 1 ? 9 : world_rank(),
                   &comm);
    for (int flavor = 0; flavor < FLAVORS; flavor++) {
      if (flavor == SHARED && !on_one_node)
        continue;
      Window w = open_window(flavor, size, comm);
      test(&w);
      close_window(&w);
    }
    MPI_Comm_free(&comm);
    report_rank_done();
  }
  return finish_job();
}
