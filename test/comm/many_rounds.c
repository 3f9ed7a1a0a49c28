// Making and freeing communicators uses up nothing, and tasks may do it at
// once.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x2" %t
// RUN: %weftrun -n 1 -t 2 %t : -n 1 -t 1 %t | FileCheck %s
// CHECK: done on 3 ranks

#include "Inputs/members.h"

#include <malloc.h>

static void rounds(int count) {
  for (int round = 0; round < count; ++round) {
    MPI_Comm copy, part;
    MPI_Comm_dup(MPI_COMM_WORLD, &copy);
    if (round % 100 == 0) {
      MPI_Group group;
      MPI_Comm_split(copy, 0, -rank_in(copy), &part);
      MPI_Barrier(part);
      MPI_Comm_group(part, &group);
      MPI_Group_free(&group);
      MPI_Comm_free(&part);
    }
    MPI_Comm_free(&copy);
  }
}

static long bytes_in_use(void) {
  MPI_Barrier(MPI_COMM_WORLD);
  const struct mallinfo2 heap = mallinfo2();
  MPI_Barrier(MPI_COMM_WORLD);
  return (long)(heap.uordblks + heap.hblkhd);
}

/* Neighbouring ranks start the same creations in opposite orders. */
static void at_once(int rank) {
  enum { count = 4 };
  MPI_Comm parents[count];
  for (int each = 0; each < count; ++each)
    MPI_Comm_dup(MPI_COMM_WORLD, &parents[each]);
  for (int each = 0; each < count; ++each) {
    const int index = rank % 2 ? each : count - 1 - each;
#pragma omp task shared(parents)
    {
      MPI_Comm part;
      MPI_Comm_split(parents[index], 0, 0, &part);
      int sum = index;
      MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_INT, MPI_SUM, part);
      EXPECT_EQUAL(sum, index * size_of(part));
      MPI_Comm_free(&part);
    }
  }
#pragma omp taskwait
}

static void test(Place me) {
  rounds(5000);
  const long before = bytes_in_use();
  rounds(100000);
  /* The smallest allocation, lost in each round, would come to 3 MB. */
  EXPECT_EQUAL((bytes_in_use() - before) / 500000, 0);
  at_once(me.rank);
}

SCENARIOS(test)
