// MPI's state is the rank's own, also when a shared library asks, and in the
// program's threads.
// RUN: %mpicc -shared -fPIC -DLIBRARY %s -o %t.so
// RUN: %weftcc --ranks-as-threads %s %t.so -o %t
// RUN: %weftrun -n 2 -t 2 %t | sort | FileCheck %s

// CHECK:      rank 0: states 00 10 11, level 2, main 1; thread: rank 0, main 0, sum 6
// CHECK-NEXT: rank 1: states 00 10 11, level 2, main 1; thread: rank 1, main 0, sum 6
// CHECK-NEXT: rank 2: states 00 10 11, level 2, main 1; thread: rank 2, main 0, sum 6
// CHECK-NEXT: rank 3: states 00 10 11, level 2, main 1; thread: rank 3, main 0, sum 6

#include <mpi.h>
#include <pthread.h>
#include <stdio.h>

int library_state(void);

#ifdef LIBRARY
int library_state(void) {
  int initialized, finalized;
  MPI_Initialized(&initialized);
  MPI_Finalized(&finalized);
  return 10 * initialized + finalized;
}
#else
static int thread_rank, thread_is_main, sum;

static void *ask(void *unused) {
  MPI_Comm_rank(MPI_COMM_WORLD, &thread_rank);
  MPI_Is_thread_main(&thread_is_main);
  MPI_Allreduce(&thread_rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
  return NULL;
}

int main(int argc, char **argv) {
  int rank, level, is_main;
  const int before = library_state();
  MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Query_thread(&level);
  MPI_Is_thread_main(&is_main);
  pthread_t thread;
  pthread_create(&thread, NULL, ask, NULL);
  pthread_join(thread, NULL);
  const int during = library_state();
  MPI_Finalize();
  printf("rank %d: states %02d %d %d, level %d, main %d; thread: rank %d, main "
         "%d, sum %d\n",
         rank, before, during, library_state(), level, is_main, thread_rank,
         thread_is_main, sum);
}
#endif
