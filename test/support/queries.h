/* MPI's queries as expressions. */
#pragma once

#include "expect.h"

#include <mpi.h>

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

#define EXPECT_ERROR(call, error_class)                                        \
  expect_equal_at(__LINE__, #call, class_of(call), error_class)
