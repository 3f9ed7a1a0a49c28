/* What the tests of communicators share. */
#pragma once

#include "scenarios.h"

/* Shows that rank i of the communicator, or of its remote group, is members[i]
 * in the world. */
static inline void expect_members_at(int line, MPI_Comm comm, int count,
                                     const int *members) {
  int inter = 0, size = size_of(comm), me = rank_in(MPI_COMM_WORLD);
  MPI_Comm_test_inter(comm, &inter);
  if (inter)
    MPI_Comm_remote_size(comm, &size);
  expect_equal_at(line, "the size", size, count);
  int found[64];
  MPI_Allgather(&me, 1, MPI_INT, found, 1, MPI_INT, comm);
  MPI_Request sends[64];
  for (int peer = 0; peer < count; ++peer)
    MPI_Isend(&me, 1, MPI_INT, peer, 0, comm, &sends[peer]);
  for (int peer = 0; peer < count; ++peer) {
    expect_equal_at(line, "a gathered member", found[peer], members[peer]);
    int sender = -1;
    MPI_Recv(&sender, 1, MPI_INT, peer, 0, comm, MPI_STATUS_IGNORE);
    expect_equal_at(line, "a sender", sender, members[peer]);
  }
  MPI_Waitall(count, sends, MPI_STATUSES_IGNORE);
}

#define COUNT(...) (int)(sizeof((int[]){__VA_ARGS__}) / sizeof(int))
#define EXPECT_MEMBERS(comm, ...)                                              \
  expect_members_at(__LINE__, comm, COUNT(__VA_ARGS__), (int[]){__VA_ARGS__})
