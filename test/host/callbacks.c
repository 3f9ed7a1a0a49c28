// The user's callbacks may call MPI: no lock is held, and MPI_Finalize runs
// those of MPI_COMM_SELF first.
//
// RUN: %weftcc %s -o %t
// RUN: %weftrun -n 2 -t 2 %t | FileCheck %s
// CHECK:      newer attribute: region of 4 ranks
// CHECK-NEXT: older attribute: region of 4 ranks
// CHECK-NEXT: world attribute: region of 4 ranks
// CHECK-NEXT: done on 4 ranks

#include "scenarios.h"

static int query(void *state, MPI_Status *status) {
  (void)state;
  MPI_Status_set_cancelled(status, 0);
  return MPI_Status_set_elements(status, MPI_INT, 5);
}

static int cancel(void *state, int complete) {
  (void)state, (void)complete;
  return MPI_SUCCESS;
}

static int count_ranks(void *count) {
  return MPI_Allreduce(&(int){1}, count, 1, MPI_INT, MPI_SUM, WORLD);
}

static int fail_to_free(void *state) {
  (void)state;
  return MPI_ERR_BUFFER;
}

static void generalized_requests(Place me) {
  int counts[3] = {0};
  MPI_Request requests[3];
  MPI_Status status;
  for (int i = 0; i < 3; ++i)
    MPI_Grequest_start(query, count_ranks, cancel, counts + i, requests + i);
  // The last of MPI_Request_free and MPI_Grequest_complete frees it.
  const MPI_Request freed = requests[2];
  MPI_Request_free(&requests[2]);
  EXPECT_EQUAL(counts[2], 0);
  MPI_Grequest_complete(freed);
  MPI_Grequest_complete(requests[0]);
  MPI_Grequest_complete(requests[1]);
  MPI_Wait(&requests[0], &status);
  EXPECT_EQUAL(count_in(&status, MPI_INT), 5);
  MPI_Waitall(3, requests, MPI_STATUSES_IGNORE);
  for (int i = 0; i < 3; ++i)
    EXPECT_EQUAL(counts[i], me.size);

  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Grequest_start(query, fail_to_free, cancel, NULL, requests);
  MPI_Grequest_complete(requests[0]);
  EXPECT_ERROR(MPI_Wait(requests, NO_STATUS), MPI_ERR_BUFFER);
}

// NOLINTNEXTLINE(readability-non-const-parameter)
static void stand_down(MPI_Comm *comm, int *code, ...) {
  EXPECT_EQUAL(class_of(*code), MPI_ERR_RANK);
  MPI_Comm_set_errhandler(*comm, MPI_ERRORS_RETURN);
}

static void handler_uses_its_communicator(void) {
  MPI_Comm comm;
  MPI_Errhandler handler;
  MPI_Comm_dup(WORLD, &comm);
  MPI_Comm_create_errhandler(stand_down, &handler);
  MPI_Comm_set_errhandler(comm, handler);
  MPI_Errhandler_free(&handler);
  MPI_Send(NULL, 0, MPI_INT, 99, 0, comm);
  MPI_Comm_get_errhandler(comm, &handler);
  EXPECT_EQUAL(handler, MPI_ERRORS_RETURN);
  MPI_Comm_free(&comm);
}

static int open_a_region(MPI_Comm comm, int keyval, void *name, void *state) {
  (void)comm, (void)keyval, (void)state;
  int finalized = 1;
  MPI_Finalized(&finalized);
  EXPECT_EQUAL(finalized, 0);
#pragma omp parallel mpi
  {
    int count = 0;
    count_ranks(&count);
    if (rank_in(WORLD) == 0)
      printf("%s attribute: region of %d ranks\n", (const char *)name, count);
  }
  return MPI_SUCCESS;
}

static void at_finalize(MPI_Comm comm, char *name) {
  int keyval;
  MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, open_a_region, &keyval, NULL);
  MPI_Comm_set_attr(comm, keyval, name);
  MPI_Comm_free_keyval(&keyval);
}

int main(void) {
  MPI_Init(NULL, NULL);
  at_finalize(MPI_COMM_SELF, "older");
  at_finalize(MPI_COMM_SELF, "newer");
  at_finalize(WORLD, "world");
  handler_uses_its_communicator();
  Scenario *const scenarios[] = {generalized_requests};
  return run_scenarios(scenarios, 1);
}
