/* Checks for the tests of communicators. A failure names its rank and line, and
 * ends the job. */
#ifndef WEFT_TEST_COMM_EXPECT_H
#define WEFT_TEST_COMM_EXPECT_H

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static inline int rank_in(MPI_Comm comm) {
  int rank = -1;
  MPI_Comm_rank(comm, &rank);
  return rank;
}

static inline int size_of(MPI_Comm comm) {
  int size = -1;
  MPI_Comm_size(comm, &size);
  return size;
}

static inline int class_of(int code) {
  int error_class = -1;
  MPI_Error_class(code, &error_class);
  return error_class;
}

static inline void expect_at(int line, const char *text, long found,
                             long expected) {
  if (found == expected)
    return;
  fprintf(stderr, "rank %d: line %d: %s is %ld, not %ld\n",
          rank_in(MPI_COMM_WORLD), line, text, found, expected);
  MPI_Abort(MPI_COMM_WORLD, 1);
}

#define EXPECT(value, expected)                                                \
  expect_at(__LINE__, #value, (long)(value), (long)(expected))
#define EXPECT_ERROR(call, error_class)                                        \
  expect_at(__LINE__, #call, class_of(call), error_class)

/* Shows that rank i of the communicator, or of its remote group, is members[i]
 * in the world. */
static inline void expect_members_at(int line, MPI_Comm comm, int count,
                                     const int *members) {
  int inter = 0, size = size_of(comm), me = rank_in(MPI_COMM_WORLD);
  MPI_Comm_test_inter(comm, &inter);
  if (inter)
    MPI_Comm_remote_size(comm, &size);
  expect_at(line, "the size", size, count);
  int found[64];
  MPI_Allgather(&me, 1, MPI_INT, found, 1, MPI_INT, comm);
  MPI_Request sends[64];
  for (int peer = 0; peer < count; ++peer)
    MPI_Isend(&me, 1, MPI_INT, peer, 0, comm, &sends[peer]);
  for (int peer = 0; peer < count; ++peer) {
    expect_at(line, "a gathered member", found[peer], members[peer]);
    int sender = -1;
    MPI_Recv(&sender, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    expect_at(line, "a sender", sender, members[peer]);
  }
  MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

#define COUNT(...) (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define EXPECT_MEMBERS(comm, ...)                                              \
  expect_members_at(__LINE__, comm, COUNT(__VA_ARGS__), (int[]){__VA_ARGS__})

/* Runs `test` on every rank. Built without Weft, it runs on MPICH's processes,
   which shows that the expectations are not Weft's alone. */
static inline int run_on_ranks(void (*test)(int rank)) {
  MPI_Init(NULL, NULL);
#ifdef _OPENMP
#pragma omp parallel mpi
#endif
  {
    test(rank_in(MPI_COMM_WORLD));
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank_in(MPI_COMM_WORLD) == 0)
      printf("%d ranks passed\n", size_of(MPI_COMM_WORLD));
  }
  return MPI_Finalize();
}

#endif
