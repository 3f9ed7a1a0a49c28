/* What the tests of files share. Each job runs in a directory of its own. */
#pragma once

#include "scenarios.h"

#include <fcntl.h>

#define OK(call) EXPECT_EQUAL(call, MPI_SUCCESS)
#define FAILS(call, class) EXPECT_EQUAL(class_of(call), class)

/* A new, empty file that goes when it is closed. */
static inline MPI_File scratch_file(MPI_Info info) {
  MPI_File file;
  OK(MPI_File_open(WORLD, "scratch",
                   MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR |
                       MPI_MODE_DELETE_ON_CLOSE,
                   info, &file));
  return file;
}

/* Reads the scratch file without MPI. The caller frees the result. */
static inline void *contents(long size) {
  char *bytes = malloc(size + 1);
  const int descriptor = open("scratch", O_RDONLY);
  EXPECT_EQUAL(read(descriptor, bytes, size + 1), size);
  close(descriptor);
  MPI_Barrier(WORLD);
  return bytes;
}

/* `length` ints in every `period`. */
static inline MPI_Datatype stripes(int length, int period) {
  MPI_Datatype block, type;
  MPI_Type_contiguous(length, MPI_INT, &block);
  MPI_Type_create_resized(block, 0, period * (MPI_Aint)sizeof(int), &type);
  MPI_Type_free(&block);
  MPI_Type_commit(&type);
  return type;
}

static inline void view_stripes(MPI_File file, int first, int length,
                                int period) {
  MPI_Datatype type = stripes(length, period);
  OK(MPI_File_set_view(file, first * (MPI_Offset)sizeof(int), MPI_INT, type,
                       "native", MPI_INFO_NULL));
  MPI_Type_free(&type);
}
