// MPI_Alloc_mem reports a failure, which MPICH 5.0 itself does not.
// RUN: %weftcc %s -o %t
// RUN: %in_layouts 1x2 %t

#include "scenarios.h"

static void allocation_fails(Place me) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Info aligned;
  MPI_Info_create(&aligned);
  MPI_Info_set(aligned, "mpi_minimum_memory_alignment", "2097152");
  const MPI_Info infos[] = {MPI_INFO_NULL, aligned};
  for (int i = 0; i < 2; ++i) {
    int *memory = NULL;
    EXPECT_ERROR(MPI_Alloc_mem(1L << 60, infos[i], &memory), MPI_ERR_NO_MEM);
    EXPECT_EQUAL(MPI_Alloc_mem(sizeof(int), infos[i], &memory), MPI_SUCCESS);
    *memory = me.rank;
    MPI_Free_mem(memory);
  }
  MPI_Info_free(&aligned);
}

SCENARIOS(allocation_fails)
