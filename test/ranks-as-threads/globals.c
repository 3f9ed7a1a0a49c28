// Every kind of C variable belongs to its rank, and initializers point into the
// same rank.
// RUN: %weftcc --ranks-as-threads -O2 %s -o %t
// RUN: %weftrun -n 2 -t 2 %t | sort | FileCheck %s
// RUN: %weftrun -n 1 -t 70 %t | grep -c ': all mine, of 70 ranks$' | FileCheck %s --check-prefix=MANY
// RUN: %weftcc --ranks-as-threads -fno-pic -no-pie -Wl,-z,now %s -o %t.fixed
// RUN: env OMP_NUM_THREADS=4 %run %t.fixed | sort | FileCheck %s

// CHECK:      rank 0: all mine, of 4 ranks
// CHECK-NEXT: rank 1: all mine, of 4 ranks
// CHECK-NEXT: rank 2: all mine, of 4 ranks
// CHECK-NEXT: rank 3: all mine, of 4 ranks
// MANY: 70

#include <assert.h>
#include <mpi.h>
#include <stdio.h>

int global = 100;
static int zeroed[50000];
static int table[5000] = {[4999] = 7};
static int *pointer = &table[4999];
static _Thread_local int *thread_pointer = &global;
static int constructed;

static int count_calls(void) {
  static int calls;
  return ++calls;
}
static int (*volatile function)(void) = count_calls;

__attribute__((constructor)) static void construct(void) { ++constructed; }

int main(int argc, char **argv) {
  int rank, size;
  MPI_Init(&argc, &argv);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  global += rank;
  zeroed[49999] += rank;
  *pointer += rank;
  argv[0][0] = (char)rank;
  for (int i = 0; i < rank; ++i)
    function();
  MPI_Barrier(MPI_COMM_WORLD);

  assert(global == 100 + rank && zeroed[49999] == rank &&
         table[4999] == 7 + rank);
  assert(thread_pointer == &global && constructed == 1 &&
         count_calls() == rank + 1);
  assert(argv[0][0] == rank && argv[argc] == NULL);
  printf("rank %d: all mine, of %d ranks\n", rank, size);
  MPI_Finalize();
}
