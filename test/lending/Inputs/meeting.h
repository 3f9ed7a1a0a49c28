/* Lets one rank work while others are known to wait. */
#pragma once

#include "expect.h"

#include <mpi.h>
#include <omp.h>
#include <unistd.h>

#define LOAD(variable) __atomic_load_n(&(variable), __ATOMIC_SEQ_CST)
#define STORE(variable, value)                                                 \
  __atomic_store_n(&(variable), value, __ATOMIC_SEQ_CST)
#define ADD(variable, value)                                                   \
  __atomic_add_fetch(&(variable), value, __ATOMIC_SEQ_CST)

/* Waits, outside OpenMP and MPI, for what another thread is bound to do. */
#define AWAIT(condition)                                                       \
  for (int naps = 0; !(condition); usleep(500))                                \
  EXPECT(++naps < 40000)

static inline int world_rank(void) {
  int rank;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  return rank;
}

static inline int team_size(void) {
  int size = 0;
#pragma omp parallel reduction(+ : size)
  size = 1;
  return size;
}

static inline void signal_rank(int rank, int tag) {
  MPI_Ssend(NULL, 0, MPI_INT, rank, tag, MPI_COMM_WORLD);
}

static inline void await_rank(int rank, int tag) {
  MPI_Recv(NULL, 0, MPI_INT, rank, tag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}
