// external32, and a representation with the user's conversions.
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x3 2x2" %t
#include "Inputs/files.h"

#include <arpa/inet.h>
#include <complex.h>
#include <stddef.h>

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

typedef struct {
  char unused;
  short pair[2];
  long whole;
  struct {
    double value;
    int index;
  } located;
  wchar_t letter;
  float complex wave;
  long double precise;
} Record;

// A resized struct of nested types, in which nearly every member changes size.
static MPI_Datatype record_type(void) {
  MPI_Datatype pair, bare, type;
  MPI_Type_contiguous(2, MPI_SHORT, &pair);
  MPI_Type_create_struct(
      6, (int[]){1, 1, 1, 1, 1, 1},
      (MPI_Aint[]){offsetof(Record, pair), offsetof(Record, whole),
                   offsetof(Record, located), offsetof(Record, letter),
                   offsetof(Record, wave), offsetof(Record, precise)},
      (MPI_Datatype[]){pair, MPI_LONG, MPI_DOUBLE_INT, MPI_WCHAR,
                       MPI_C_FLOAT_COMPLEX, MPI_LONG_DOUBLE},
      &bare);
  MPI_Type_create_resized(bare, 0, sizeof(Record), &type);
  MPI_Type_commit(&type);
  MPI_Type_free(&pair);
  MPI_Type_free(&bare);
  return type;
}

static const Record record = {9,      {1, -2},   -3,  {1.0, 4},
                              0x20ac, 1 - 2 * I, -1.5};
static const char stored_record[] = "\0\1\xff\xfe"
                                    "\xff\xff\xff\xfd"
                                    "\x3f\xf0\0\0\0\0\0\0\0\0\0\4"
                                    "\x20\xac"
                                    "\x3f\x80\0\0\xc0\0\0\0"
                                    "\xbf\xff\x80\0\0\0\0\0\0\0\0\0\0\0\0\0";
enum { STORED = sizeof stored_record - 1 };

static void expect_record(const Record *it) {
  EXPECT(it->unused == 0 && it->pair[0] == 1 && it->pair[1] == -2);
  EXPECT(it->whole == -3 && it->located.value == 1 && it->located.index == 4);
  EXPECT(it->letter == 0x20ac && it->wave == record.wave);
  EXPECT(it->precise == -1.5);
}

static void records_in_a_file(Place me) {
  MPI_Datatype type = record_type();
  MPI_File file = scratch_file(MPI_INFO_NULL);
  OK(MPI_File_set_view(file, 0, MPI_BYTE, MPI_BYTE, "external32",
                       MPI_INFO_NULL));
  OK(MPI_File_write_ordered(file, &record, 1, type, NO_STATUS));
  char *stored = contents((long)STORED * me.size);
  EXPECT(memcmp(stored + (long)STORED * me.rank, stored_record, STORED) == 0);
  free(stored);
  Record back[2] = {0};
  OK(MPI_File_read_at_all(file, 0, back, 2, type, NO_STATUS));
  expect_record(&back[1]);
  MPI_Aint extent;
  OK(MPI_File_get_type_extent(file, MPI_LONG_INT, &extent));
  EXPECT_EQUAL(extent, 8);
  OK(MPI_File_close(&file));
  MPI_Type_free(&type);
}

static void records_in_memory(Place me) {
  MPI_Datatype type = record_type();
  char packed[1 + STORED];
  MPI_Aint size, position = 1;
  OK(MPI_Pack_external_size("external32", 3, type, &size));
  EXPECT_EQUAL(size, 3 * STORED);
  OK(MPI_Pack_external("external32", &record, 1, type, packed, sizeof packed,
                       &position));
  EXPECT(position == 1 + STORED && !memcmp(packed + 1, stored_record, STORED));
  Record back = {0};
  position = 1;
  OK(MPI_Unpack_external("external32", packed, sizeof packed, &position, &back,
                         1, type));
  expect_record(&back);
  MPI_Type_free(&type);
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

SCENARIOS(external32, records_in_a_file, records_in_memory, registered)
