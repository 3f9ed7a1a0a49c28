// Duplicates, blocking and not, with their names and hints.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// RUN: %mpicc %s -o %t.processes && %mpiexec -n 6 %t.processes | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

static int relation(MPI_Comm first, MPI_Comm second) {
  int result = -1;
  MPI_Comm_compare(first, second, &result);
  return result;
}

static int has_name(MPI_Comm comm, const char *expected) {
  char name[MPI_MAX_OBJECT_NAME];
  int length = -1;
  MPI_Comm_get_name(comm, name, &length);
  return strcmp(name, expected) == 0 && length == (int)strlen(expected);
}

static int promises_no_any_tag(MPI_Comm comm) {
  MPI_Info info;
  char value[8] = "";
  int length = sizeof value, found = 0;
  MPI_Comm_get_info(comm, &info);
  MPI_Info_get_string(info, "mpi_assert_no_any_tag", &length, value, &found);
  MPI_Info_free(&info);
  return strcmp(value, "true") == 0;
}

static void messages_stay_apart(int rank) {
  MPI_Comm copy;
  MPI_Comm_dup(MPI_COMM_WORLD, &copy);
  EXPECT_EQUAL(relation(copy, copy), MPI_IDENT);
  EXPECT_EQUAL(relation(copy, MPI_COMM_WORLD), MPI_CONGRUENT);
  EXPECT_EQUAL(relation(copy, MPI_COMM_SELF), MPI_UNEQUAL);
  int on_world = 1, on_copy = 2, found = 0;
  MPI_Request sends[2];
  MPI_Isend(&on_world, 1, MPI_INT, (rank + 1) % 6, 0, MPI_COMM_WORLD,
            &sends[0]);
  MPI_Isend(&on_copy, 1, MPI_INT, (rank + 1) % 6, 0, copy, &sends[1]);
  MPI_Recv(&found, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, copy,
           MPI_STATUS_IGNORE);
  EXPECT_EQUAL(found, 2);
  MPI_Recv(&found, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
           MPI_STATUS_IGNORE);
  EXPECT_EQUAL(found, 1);
  MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);

  /* Operations outlive their communicator. */
  MPI_Request pending[2];
  MPI_Irecv(&found, 1, MPI_INT, (rank + 5) % 6, 1, copy, &pending[0]);
  MPI_Issend(&rank, 1, MPI_INT, (rank + 1) % 6, 1, copy, &pending[1]);
  MPI_Comm_free(&copy);
  EXPECT_EQUAL(copy, MPI_COMM_NULL);
  MPI_Waitall(2, pending, MPI_STATUSES_IGNORE);
  EXPECT_EQUAL(found, (rank + 5) % 6);
}

static void several_outstanding(int rank) {
  enum { copies = 4 };
  MPI_Comm copy[copies];
  MPI_Request requests[copies];
  /* Rank 0, which makes the contexts, starts only after rank 5's calls have
   * returned. */
  if (rank == 0)
    MPI_Recv(NULL, 0, MPI_INT, 5, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  for (int each = 0; each < copies; ++each)
    MPI_Comm_idup(MPI_COMM_WORLD, &copy[each], &requests[each]);
  // Local calls need not wait for it.
  MPI_Comm_set_errhandler(copy[0], MPI_ERRORS_RETURN);
  EXPECT_EQUAL(rank_in(copy[0]), rank);
  if (rank == 5)
    MPI_Send(NULL, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
  MPI_Barrier(MPI_COMM_WORLD);
  for (int each = copies - 1; each >= 0; --each) {
    MPI_Wait(&requests[each], MPI_STATUS_IGNORE);
    EXPECT_MEMBERS(copy[each], 0, 1, 2, 3, 4, 5);
    MPI_Comm_free(&copy[each]);
  }
}

static void names_and_hints(void) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, "mpi_assert_no_any_tag", "true");
  MPI_Comm first, second;
  MPI_Comm_dup_with_info(MPI_COMM_WORLD, info, &first);
  MPI_Comm_set_name(first, "solver");
  MPI_Comm_dup(first, &second);
  EXPECT_EQUAL(has_name(MPI_COMM_WORLD, "MPI_COMM_WORLD"), 1);
  EXPECT_EQUAL(has_name(MPI_COMM_SELF, "MPI_COMM_SELF"), 1);
  EXPECT_EQUAL(has_name(first, "solver"), 1);
  EXPECT_EQUAL(has_name(second, ""), 1);
  EXPECT_EQUAL(promises_no_any_tag(first), 1);
  EXPECT_EQUAL(promises_no_any_tag(second), 0);
  MPI_Comm_set_info(second, info);
  EXPECT_EQUAL(promises_no_any_tag(second), 1);
  MPI_Info_free(&info);
  MPI_Comm_free(&first);
  MPI_Comm_disconnect(&second);
  EXPECT_EQUAL(second, MPI_COMM_NULL);
}

static void test(Place me) {
  messages_stay_apart(me.rank);
  several_outstanding(me.rank);
  names_and_hints();
  MPI_Comm alone;
  MPI_Comm_dup(MPI_COMM_SELF, &alone);
  EXPECT_MEMBERS(alone, me.rank);
  EXPECT_EQUAL(MPI_Comm_f2c(MPI_Comm_c2f(alone)), alone);
  EXPECT_EQUAL(MPI_Comm_fromint(MPI_Comm_toint(alone)), alone);
  MPI_Comm_free(&alone);
}

SCENARIOS(test)
