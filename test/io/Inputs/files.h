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

static inline MPI_File scratch_file_with(const char *key, const char *value) {
  MPI_Info info;
  MPI_Info_create(&info);
  MPI_Info_set(info, key, value);
  MPI_File file = scratch_file(info);
  MPI_Info_free(&info);
  return file;
}

static inline int has_hint(MPI_File file, const char *key, const char *value) {
  char used[MPI_MAX_INFO_VAL];
  int found;
  MPI_Info info;
  OK(MPI_File_get_info(file, &info));
  MPI_Info_get(info, key, sizeof used - 1, used, &found);
  MPI_Info_free(&info);
  return found && strcmp(used, value) == 0;
}

static inline MPI_Offset bytes_in(MPI_File file) {
  MPI_Offset size;
  OK(MPI_File_get_size(file, &size));
  return size;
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

/* All ranks overwrite and read the same scattered bytes, in atomic mode. */
static inline void expect_atomic_accesses(MPI_File file, Place me, int count) {
  int values[count];
  view_stripes(file, 0, 1, 2);
  OK(MPI_File_set_atomicity(file, 1));
  for (int round = 0; round < 30; ++round) {
    for (int at = 0; at < count; ++at)
      values[at] = round * me.size + me.rank;
    MPI_Request request = MPI_REQUEST_NULL;
    OK(round % 2
           ? MPI_File_write_at(file, 0, values, count, MPI_INT, NO_STATUS)
           : MPI_File_iwrite_at(file, 0, values, count, MPI_INT, &request));
    OK(MPI_Wait(&request, NO_STATUS));
    OK(MPI_File_read_at(file, 0, values, count, MPI_INT, NO_STATUS));
    for (int at = 1; at < count; ++at)
      EXPECT_EQUAL(values[at], values[0]);
  }
}
