// A window, its open epoch and its operations carry over to the next region,
// also with teams of unequal size.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x4 2x2" %t

#include "Inputs/windows.h"

#include <omp.h>

int main(void) {
  MPI_Init(NULL, NULL);
  int processes;
  MPI_Comm_size(MPI_COMM_WORLD, &processes);
  const int threads = world_rank() == 0 ? RANKS + 1 - processes : 1;
  Window windows[RANKS];
  int fetched[RANKS];
#pragma omp parallel mpi num_threads(threads)
  {
    Window *w = &windows[omp_get_thread_num()];
    *w = open_window(CREATE, sizeof(int[2]), MPI_COMM_WORLD);
    ((int *)w->base)[1] = 10 + w->rank;
    MPI_Win_fence(0, w->win);
    MPI_Put(&w->rank, 1, MPI_INT, w->right, 0, 1, MPI_INT, w->win);
    MPI_Get(&fetched[w->rank], 1, MPI_INT, w->left, sizeof(int), 1, MPI_INT,
            w->win);
  }

  /* MPICH's own windows go on working beside it. */
  MPI_Win of_processes;
  int process = world_rank(), first = -1;
  MPI_Win_create(&process, sizeof process, 1, MPI_INFO_NULL, MPI_COMM_WORLD,
                 &of_processes);
  MPI_Win_fence(0, of_processes);
  MPI_Get(&first, 1, MPI_INT, 0, 0, 1, MPI_INT, of_processes);
  MPI_Win_fence(0, of_processes);
  MPI_Win_free(&of_processes);
  EXPECT(first == 0);

#pragma omp parallel mpi num_threads(threads)
  {
    Window *w = &windows[omp_get_thread_num()];
    MPI_Win_fence(0, w->win);
    EXPECT(*(int *)w->base == w->left && fetched[w->rank] == 10 + w->left);
    close_window(w);
    report_rank_done();
  }
  return finish_job();
}
