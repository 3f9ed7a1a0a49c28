// external32, and a representation with the user's conversions.
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x3 2x2" %t
#include "Inputs/files.h"

#include <arpa/inet.h>

// A long has 4 bytes in the file, and the filetype shrinks with it.
static void external32(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  MPI_Datatype column;
  MPI_Type_create_subarray(2, (int[]){3, me.size}, (int[]){3, 1},
                           (int[]){0, me.rank}, MPI_ORDER_C, MPI_LONG, &column);
  MPI_Type_commit(&column);
  OK(MPI_File_set_view(file, 0, MPI_LONG, column, "external32", MPI_INFO_NULL));
  MPI_Aint extent;
  OK(MPI_File_get_type_extent(file, column, &extent));
  EXPECT_EQUAL(extent, 4 * 3 * me.size);
  MPI_Type_free(&column);

  long values[6], back[8] = {[7] = 77};
  for (int row = 0; row < 6; ++row)
    values[row] = row * me.size + me.rank - 5;
  OK(MPI_File_write_all(file, values, 6, MPI_LONG, NO_STATUS));
  int *stored = contents(4L * 6 * me.size);
  for (int at = 0; at < 6 * me.size; ++at)
    EXPECT_EQUAL((int)ntohl(stored[at]), at - 5);
  free(stored);

  MPI_Datatype four;
  MPI_Type_contiguous(4, MPI_LONG, &four);
  MPI_Type_commit(&four);
  MPI_Status status;
  MPI_Request request;
  OK(MPI_File_iread_at(file, 0, back, 2, four, &request));
  OK(MPI_Wait(&request, &status));
  EXPECT(count_in(&status, MPI_LONG) == 6 && back[7] == 77);
  EXPECT(memcmp(back, values, sizeof values) == 0);
  MPI_Type_free(&four);
  OK(MPI_File_close(&file));
}

static int widen(void *memory, MPI_Datatype type, int count, void *stored,
                 MPI_Offset position, void *state) {
  for (int at = 0; at < count; ++at)
    ((int *)memory)[position + at] = ((short *)stored)[at];
  return MPI_SUCCESS;
}

static int narrow(void *memory, MPI_Datatype type, int count, void *stored,
                  MPI_Offset position, void *state) {
  for (int at = 0; at < count; ++at) {
    const int value = ((int *)memory)[position + at];
    if (value != (short)value)
      return MPI_ERR_OTHER;
    ((short *)stored)[at] = (short)value;
  }
  return MPI_SUCCESS;
}

static int two_bytes(MPI_Datatype type, MPI_Aint *extent, void *state) {
  *extent = sizeof(short);
  return MPI_SUCCESS;
}

static void registered(Place me) {
  OK(MPI_Register_datarep("short", widen, narrow, two_bytes, NULL));
  FAILS(MPI_Register_datarep("short", widen, narrow, two_bytes, NULL),
        MPI_ERR_DUP_DATAREP);
  MPI_File file = scratch_file(MPI_INFO_NULL);
  FAILS(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "long", MPI_INFO_NULL),
        MPI_ERR_UNSUPPORTED_DATAREP);
  OK(MPI_File_set_view(file, 0, MPI_INT, MPI_INT, "short", MPI_INFO_NULL));
  int pair[] = {me.rank, -me.rank};
  OK(MPI_File_write_ordered(file, pair, 2, MPI_INT, NO_STATUS));
  free(contents(4L * me.size));
  OK(MPI_File_read_at(file, 2L * me.next, pair, 2, MPI_INT, NO_STATUS));
  EXPECT(pair[0] == me.next && pair[1] == -me.next);
  pair[0] = 1 << 20;
  FAILS(MPI_File_write(file, pair, 2, MPI_INT, NO_STATUS), MPI_ERR_CONVERSION);
  OK(MPI_File_close(&file));
}

SCENARIOS(external32, registered)
