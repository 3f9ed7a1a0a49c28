// Attributes belong to one rank, and their callbacks run at the right moments.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts "1x6" %t
// RUN: %weftrun -n 1 -t 1 %t : -n 1 -t 3 %t : -n 1 -t 2 %t | FileCheck %s
// RUN: %mpicc %s -o %t.processes && %mpiexec -n 6 %t.processes | FileCheck %s
// CHECK: done on 6 ranks

#include "Inputs/members.h"

struct journal {
  int copies;
  long deleted; /* the values, one digit each */
  int failure;
};

static int add_one(MPI_Comm comm, int keyval, void *state, void *in, void *out,
                   int *keep) {
  struct journal *journal = state;
  ++journal->copies;
  *(char **)out = (char *)in + 1;
  *keep = 1;
  return journal->failure;
}

static int note_deletion(MPI_Comm comm, int keyval, void *value, void *state) {
  struct journal *journal = state;
  EXPECT_EQUAL(size_of(comm), 6);
  journal->deleted = journal->deleted * 10 + (long)value;
  return journal->failure;
}

static long value_of(MPI_Comm comm, int keyval) {
  void *value = NULL;
  int found = 0;
  MPI_Comm_get_attr(comm, keyval, (void *)&value, &found);
  return found ? (long)value : -1;
}

static void life_cycle(void) {
  struct journal journal = {0};
  int copied, dropped;
  MPI_Comm_create_keyval(add_one, note_deletion, &copied, &journal);
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note_deletion, &dropped,
                         &journal);
  MPI_Comm first, second;
  MPI_Comm_dup(MPI_COMM_WORLD, &first);
  MPI_Comm_set_attr(first, copied, (void *)1);
  MPI_Comm_set_attr(first, copied, (void *)2);
  MPI_Comm_set_attr(first, dropped, (void *)7);
  EXPECT_EQUAL(journal.deleted, 1);

  MPI_Request request;
  MPI_Comm_idup(first, &second, &request);
  EXPECT_EQUAL(journal.copies, 1);
  MPI_Comm_set_attr(first, copied, (void *)5);
  MPI_Wait(&request, MPI_STATUS_IGNORE);
  EXPECT_EQUAL(value_of(second, copied), 3);
  EXPECT_EQUAL(value_of(second, dropped), -1);

  /* A freed keyval lives as long as its attributes, and a new one does not take
   * its place. */
  int fresh;
  MPI_Comm_free_keyval(&copied);
  EXPECT_EQUAL(copied, MPI_KEYVAL_INVALID);
  MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, &fresh,
                         NULL);
  EXPECT_EQUAL(value_of(first, fresh), -1);
  journal.deleted = 0;
  MPI_Comm_free(&first);
  MPI_Comm_free(&second);
  EXPECT_EQUAL(journal.deleted, 753);
}

static void failing_callbacks(void) {
  struct journal journal = {.failure = MPI_ERR_OTHER};
  int keyval;
  MPI_Comm comm, copy;
  MPI_Comm_create_keyval(add_one, note_deletion, &keyval, &journal);
  MPI_Comm_dup(MPI_COMM_WORLD, &comm);
  MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
  MPI_Comm_set_attr(comm, keyval, (void *)1);
  EXPECT_ERROR(MPI_Comm_dup(comm, &copy), MPI_ERR_OTHER);
  EXPECT_EQUAL(copy, MPI_COMM_NULL);
  EXPECT_ERROR(MPI_Comm_set_attr(comm, keyval, (void *)2), MPI_ERR_OTHER);
  EXPECT_ERROR(MPI_Comm_delete_attr(comm, keyval), MPI_ERR_OTHER);
  EXPECT_EQUAL(value_of(comm, keyval), 1);
  EXPECT_ERROR(MPI_Comm_set_attr(comm, MPI_TAG_UB, NULL), MPI_ERR_KEYVAL);
  EXPECT_ERROR(MPI_Comm_delete_attr(comm, MPI_KEYVAL_INVALID), MPI_ERR_KEYVAL);
  journal.failure = MPI_SUCCESS;
  MPI_Comm_free(&comm);
}

static void test(Place me) {
  int keyval, found = 0, *limit = NULL;
  MPI_Keyval_create(MPI_NULL_COPY_FN, MPI_NULL_DELETE_FN, &keyval, NULL);
  MPI_Attr_put(MPI_COMM_WORLD, keyval, &me.rank);
  MPI_Barrier(MPI_COMM_WORLD);
  EXPECT_EQUAL(value_of(MPI_COMM_WORLD, keyval), &me.rank);
  EXPECT_EQUAL(value_of(MPI_COMM_SELF, keyval), -1);
  MPI_Attr_delete(MPI_COMM_WORLD, keyval);
  EXPECT_EQUAL(value_of(MPI_COMM_WORLD, keyval), -1);
  MPI_Keyval_free(&keyval);

  MPI_Attr_get(MPI_COMM_WORLD, MPI_TAG_UB, (void *)&limit, &found);
  EXPECT_EQUAL(found && *limit >= 32767, 1);
  MPI_Sendrecv_replace(&found, 1, MPI_INT, me.rank, *limit, me.rank, *limit,
                       MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  life_cycle();
  failing_callbacks();
}

SCENARIOS(test)
