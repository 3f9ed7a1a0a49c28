// Intercommunicators between groups that each span processes.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

/* One side is ranks 1 and 4. */
static int is_small_side(int rank) { return rank % 3 == 1; }

static void expect_other_side_at(int line, MPI_Comm inter, int rank) {
  if (is_small_side(rank))
    expect_members_at(line, inter, 4, (int[]){0, 2, 3, 5});
  else
    expect_members_at(line, inter, 2, (int[]){1, 4});
}

static void duplicates(MPI_Comm inter, int rank) {
  MPI_Comm copies[3];
  MPI_Request requests[2];
  MPI_Comm_idup(inter, &copies[0], &requests[0]);
  MPI_Comm_idup(inter, &copies[1], &requests[1]);
  MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
  MPI_Comm_dup(inter, &copies[2]);
  for (int each = 0; each < 3; ++each) {
    int relation = -1;
    MPI_Comm_compare(inter, copies[each], &relation);
    EXPECT_EQUAL(relation, MPI_CONGRUENT);
    expect_other_side_at(__LINE__, copies[each], rank);
    MPI_Comm_free(&copies[each]);
  }
}

static void parts(MPI_Comm inter, int rank) {
  /* Rank 5's color has no partner on the other side. */
  const int colors[] = {0, 0, 1, 0, 1, 2};
  MPI_Comm part;
  MPI_Comm_split(inter, colors[rank], -rank, &part);
  EXPECT_EQUAL(part == MPI_COMM_NULL, rank == 5);
  if (rank == 1)
    EXPECT_MEMBERS(part, 3, 0);
  else if (rank != 5)
    EXPECT_MEMBERS(part, colors[rank] == 0 ? 1 : 6 - rank);
  if (rank != 5)
    MPI_Comm_free(&part);

  MPI_Group side, second;
  MPI_Comm_group(inter, &side);
  MPI_Group_incl(side, 1, (int[]){1}, &second);
  MPI_Comm_create(inter, second, &part);
  EXPECT_EQUAL(part != MPI_COMM_NULL, rank == 2 || rank == 4);
  if (part != MPI_COMM_NULL) {
    EXPECT_MEMBERS(part, 6 - rank);
    MPI_Comm_free(&part);
  }
}

static void merges(MPI_Comm inter, int rank) {
  MPI_Comm merged;
  MPI_Intercomm_merge(inter, is_small_side(rank), &merged);
  EXPECT_MEMBERS(merged, 0, 2, 3, 5, 1, 4);
  MPI_Comm_free(&merged);
  MPI_Intercomm_merge(inter, !is_small_side(rank), &merged);
  EXPECT_MEMBERS(merged, 1, 4, 0, 2, 3, 5);
  MPI_Comm_free(&merged);
  MPI_Intercomm_merge(inter, 0, &merged);
  int seen = 1 << rank_in(merged);
  MPI_Allreduce(MPI_IN_PLACE, &seen, 1, MPI_INT, MPI_BOR, merged);
  EXPECT_EQUAL(seen, 63);
  MPI_Comm_free(&merged);
}

static void test(Place me) {
  MPI_Comm side, inter, again;
  MPI_Comm_split(MPI_COMM_WORLD, is_small_side(me.rank), 0, &side);
  /* Only the leaders' peer communicator counts. */
  MPI_Intercomm_create(side, 1,
                       rank_in(side) == 1 ? MPI_COMM_WORLD : MPI_COMM_NULL,
                       is_small_side(me.rank) ? 2 : 4, 5, &inter);
  EXPECT_EQUAL(rank_in(inter), rank_in(side));
  expect_other_side_at(__LINE__, inter, me.rank);
  duplicates(inter, me.rank);
  parts(inter, me.rank);
  merges(inter, me.rank);

  MPI_Group local, remote;
  MPI_Comm_group(inter, &local);
  MPI_Comm_remote_group(inter, &remote);
  MPI_Intercomm_create_from_groups(local, 0, remote, 0, "intercomm.c",
                                   MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &again);
  expect_other_side_at(__LINE__, again, me.rank);
  MPI_Comm_disconnect(&again);
  MPI_Comm_free(&inter);
  MPI_Comm_free(&side);
}

SCENARIOS(test)
