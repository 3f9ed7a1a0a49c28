// Communicators for some of the ranks: by color, by type and by group.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// RUN: %mpicc %s -o %t.processes && %mpiexec -n 6 %t.processes | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

static MPI_Group group_of(int count, const int *ranks) {
  MPI_Group world, group;
  MPI_Comm_group(MPI_COMM_WORLD, &world);
  MPI_Group_incl(world, count, ranks, &group);
  MPI_Group_free(&world);
  return group;
}

static void by_color(int rank) {
  MPI_Comm part, inner;
  MPI_Comm_split(MPI_COMM_WORLD, rank == 2 ? MPI_UNDEFINED : rank % 2,
                 -rank / 2, &part);
  if (rank == 2) {
    EXPECT_EQUAL(part, MPI_COMM_NULL);
    return;
  }
  if (rank % 2 == 0)
    EXPECT_MEMBERS(part, 4, 0);
  else
    EXPECT_MEMBERS(part, 5, 3, 1);
  MPI_Comm_split(part, 7, 0, &inner);
  EXPECT_EQUAL(rank_in(inner), rank_in(part));
  MPI_Comm_free(&part);
  MPI_Comm_free(&inner);
}

static void by_type(int rank) {
  MPI_Comm node;
  int relation = -1;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, -rank,
                      MPI_INFO_NULL, &node);
  EXPECT_MEMBERS(node, 5, 4, 3, 2, 1, 0);
  MPI_Comm_compare(node, MPI_COMM_WORLD, &relation);
  EXPECT_EQUAL(relation, MPI_SIMILAR);
  MPI_Comm_free(&node);
  MPI_Comm_split_type(MPI_COMM_WORLD,
                      rank < 4 ? MPI_UNDEFINED : MPI_COMM_TYPE_SHARED, 0,
                      MPI_INFO_NULL, &node);
  EXPECT_EQUAL(node == MPI_COMM_NULL, rank < 4);
  if (node != MPI_COMM_NULL) {
    EXPECT_MEMBERS(node, 4, 5);
    MPI_Comm_free(&node);
  }
}

static void by_disjoint_groups(int rank) {
  const int first[] = {3, 0, 5}, second[] = {4, 1};
  MPI_Group group = rank == 2       ? MPI_GROUP_EMPTY
                    : rank % 3 == 1 ? group_of(2, second)
                                    : group_of(3, first);
  MPI_Comm part;
  MPI_Comm_create(MPI_COMM_WORLD, group, &part);
  EXPECT_EQUAL(part == MPI_COMM_NULL, rank == 2);
  if (rank == 2)
    return;
  expect_members_at(__LINE__, part, rank % 3 == 1 ? 2 : 3,
                    rank % 3 == 1 ? second : first);
  MPI_Comm_free(&part);
  MPI_Group_free(&group);
}

/* Overlapping groups, one after the other under one tag; the other ranks make
 * no call. */
static void by_members_alone(int rank) {
  const int groups[3][3] = {{0, 5, 2}, {1, 5, 2}, {5, 4, 0}};
  for (int each = 0; each < 6; ++each) {
    const int *members = groups[each % 3];
    if (rank != members[0] && rank != members[1] && rank != members[2])
      continue;
    MPI_Group group = group_of(3, members);
    MPI_Comm part;
    if (each < 3)
      MPI_Comm_create_group(MPI_COMM_WORLD, group, 9, &part);
    else
      MPI_Comm_create_from_group(group, "split.c", MPI_INFO_NULL,
                                 MPI_ERRORS_RETURN, &part);
    MPI_Group_free(&group);
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(part, &handler);
    EXPECT_EQUAL(handler, each < 3 ? MPI_ERRORS_ARE_FATAL : MPI_ERRORS_RETURN);
    expect_members_at(__LINE__, part, 3, members);
    MPI_Comm_free(&part);
  }
}

static void test(Place me) {
  by_color(me.rank);
  by_type(me.rank);
  by_disjoint_groups(me.rank);
  by_members_alone(me.rank);
}

SCENARIOS(test)
