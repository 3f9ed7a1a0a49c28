// A communicator from a session is the parent of a region, with MPI_Init called
// before it, after it or never. Ranks open sessions of their own.
//
// RUN: %weftcc %s -o %t
// RUN: %in_layouts 2x2 %t never
// RUN: %in_layouts 2x1 %t before
// RUN: %in_layouts 1x2 %t after
// RUN: not %weftrun -n 2 -t 1 %t never mpi://SELF 2>&1 | FileCheck %s
// CHECK: without MPI_Init, the parent of the first region must hold all 2 processes

#include "scenarios.h"

static MPI_Comm from_session(MPI_Session *session, const char *set) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session);
  MPI_Group_from_session_pset(*session, set, &group);
  MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                             &comm);
  MPI_Group_free(&group);
  return comm;
}

static void sessions_of_ranks(void) {
#pragma omp parallel mpi
  {
    MPI_Session session;
    MPI_Comm comm = from_session(&session, "mpi://WORLD");
    EXPECT_EQUAL(rank_in(comm), rank_in(WORLD));
#pragma omp parallel mpi(comm) num_threads(1)
    EXPECT_EQUAL(size_of(comm), size_of(WORLD));
    MPI_Comm_free(&comm);
    const MPI_Session stale = session;
    MPI_Session_finalize(&session);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    EXPECT_ERROR(MPI_Session_get_num_psets(stale, MPI_INFO_NULL, &(int){0}),
                 MPI_ERR_SESSION);
  }
}

int main(int argc, char **argv) {
  MPI_Session session;
  if (strcmp(argv[1], "before") == 0)
    MPI_Init(NULL, NULL);
  MPI_Comm parent = from_session(&session, argc > 2 ? argv[2] : "mpi://WORLD");
  int ranks = 0, initialized = 0;
#pragma omp parallel mpi(parent) reduction(max : ranks)
  MPI_Allreduce(&(int){1}, &ranks, 1, MPI_INT, MPI_SUM, parent);
  const int speaks = rank_in(parent) == 0;
  MPI_Initialized(&initialized);
  EXPECT_EQUAL(initialized, strcmp(argv[1], "before") == 0);
  if (strcmp(argv[1], "after") == 0)
    MPI_Init(NULL, NULL);
  MPI_Comm_free(&parent);
  MPI_Session_finalize(&session);
  if (strcmp(argv[1], "never") != 0) {
    sessions_of_ranks();
    MPI_Finalize();
  }
  if (speaks)
    printf("done on %d ranks\n", ranks);
}
