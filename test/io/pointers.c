// Individual and shared pointers, modes, sizes, hints and atomic mode.
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x3 2x2" %t
#include "Inputs/files.h"

static MPI_Offset position_in(MPI_File file) {
  MPI_Offset position;
  OK(MPI_File_get_position(file, &position));
  return position;
}

static MPI_Offset shared_position_in(MPI_File file) {
  MPI_Offset position;
  OK(MPI_File_get_position_shared(file, &position));
  MPI_Barrier(WORLD);
  return position;
}

static void individual_pointer(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  view_stripes(file, 2 * me.rank, 2, 2 * me.size);
  int *values = make_ints(6, me.rank), back[8];
  MPI_Request request;
  OK(MPI_File_write(file, values, 3, MPI_INT, NO_STATUS));
  OK(MPI_File_iwrite(file, values + 3, 2, MPI_INT, &request));
  EXPECT_EQUAL(position_in(file), 5);
  OK(MPI_Request_free(&request));
  OK(MPI_File_write_all(file, values + 5, 1, MPI_INT, NO_STATUS));
  OK(MPI_File_sync(file));

  MPI_Offset byte;
  OK(MPI_File_get_byte_offset(file, 3, &byte));
  EXPECT_EQUAL(byte, (2 * me.size + 2 * me.rank + 1) * sizeof(int));
  OK(MPI_File_seek(file, -2, MPI_SEEK_END));
  EXPECT_EQUAL(position_in(file), 4);
  OK(MPI_File_seek(file, -4, MPI_SEEK_CUR));
  MPI_Status status;
  OK(MPI_File_read(file, back, 8, MPI_INT, &status));
  EXPECT(count_in(&status, MPI_INT) == 6 && are_ints(back, 6, me.rank));
  EXPECT_EQUAL(position_in(file), 6);
  OK(MPI_File_close(&file));
  EXPECT(file == MPI_FILE_NULL && access("scratch", F_OK) != 0);
  free(values);
}

// Each record appears once and whole, and a rank's are in order.
static void shared_pointer(Place me) {
  enum { RECORDS = 40 };
  MPI_File file = scratch_file(MPI_INFO_NULL);
  view_stripes(file, 0, 1, 1);
  for (int number = 0; number < RECORDS; ++number) {
    const int record[] = {me.rank, number};
    MPI_Request request = MPI_REQUEST_NULL;
    OK(number % 2 ? MPI_File_write_shared(file, record, 2, MPI_INT, NO_STATUS)
                  : MPI_File_iwrite_shared(file, record, 2, MPI_INT, &request));
    OK(MPI_Wait(&request, NO_STATUS));
  }
  MPI_Barrier(WORLD);
  EXPECT_EQUAL(shared_position_in(file), 2 * RECORDS * me.size);
  int *stored = contents(sizeof(int) * 2 * RECORDS * me.size), next = 0;
  for (int at = 0; at < 2 * RECORDS * me.size; at += 2)
    if (stored[at] == me.rank)
      EXPECT_EQUAL(stored[at + 1], next++);
  EXPECT_EQUAL(next, RECORDS);

  int *values = make_ints(me.rank, me.rank);
  OK(MPI_File_seek_shared(file, 1, MPI_SEEK_SET));
  OK(MPI_File_write_ordered(file, values, me.rank, MPI_INT, NO_STATUS));
  EXPECT_EQUAL(shared_position_in(file), 1 + me.size * (me.size - 1) / 2);
  OK(MPI_File_read_at(file, 1 + me.rank * (me.rank - 1) / 2, stored, me.rank,
                      MPI_INT, NO_STATUS));
  EXPECT(are_ints(stored, me.rank, me.rank));
  OK(MPI_File_close(&file));
  free(stored);
  free(values);
}

// Rank 0 holds the pointer, but need not be in MPI for others to move it.
static void shared_pointer_needs_no_rank(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  if (me.rank == 0) {
    const int descriptor = open("scratch", O_RDONLY);
    while (lseek(descriptor, 0, SEEK_END) < me.size - 1)
      usleep(1000);
    close(descriptor);
  } else {
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, NO_STATUS));
  }
  OK(MPI_File_close(&file));
}

static void append_in_sequence(Place me) {
  MPI_File first = scratch_file(MPI_INFO_NULL), file;
  MPI_Offset size, displacement;
  OK(MPI_File_preallocate(first, 12));
  OK(MPI_File_preallocate(first, 4));
  OK(MPI_File_open(WORLD, "ufs:scratch",
                   MPI_MODE_WRONLY | MPI_MODE_APPEND | MPI_MODE_SEQUENTIAL,
                   MPI_INFO_NULL, &file));
  OK(MPI_File_write_ordered(file, &me.rank, 1, MPI_INT, NO_STATUS));
  OK(MPI_File_set_view(file, MPI_DISPLACEMENT_CURRENT, MPI_INT, MPI_INT,
                       "native", MPI_INFO_NULL));
  MPI_Datatype etype, filetype;
  char name[MPI_MAX_DATAREP_STRING];
  OK(MPI_File_get_view(file, &displacement, &etype, &filetype, name));
  OK(MPI_File_get_size(file, &size));
  EXPECT(size == 12 + 4 * me.size && displacement == size);
  EXPECT(etype == MPI_INT && strcmp(name, "native") == 0);
  FAILS(MPI_File_write(file, name, 4, MPI_CHAR, NO_STATUS),
        MPI_ERR_UNSUPPORTED_OPERATION);
  OK(MPI_File_close(&file));
  OK(MPI_File_close(&first));
}

static void atomic_mode(Place me) {
  MPI_File file = scratch_file_with("romio_ds_write", " Disable ");
  EXPECT(has_hint(file, "romio_ds_write", "disable"));
  expect_atomic_accesses(file, me, 300);
  OK(MPI_File_close(&file));
}

// Rank 0 waits for a lock that rank 1 gives up only once its send is complete.
static void messages_move_meanwhile(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  OK(MPI_File_set_atomicity(file, 1));
  const int descriptor = open("scratch", O_RDWR);
  int value = 5;
  if (me.rank == 1)
    EXPECT_EQUAL(lockf(descriptor, F_LOCK, 0), 0);
  MPI_Barrier(WORLD);
  if (me.rank == 0) {
    MPI_Request request;
    MPI_Irecv(&value, 1, MPI_INT, 1, 0, WORLD, &request);
    OK(MPI_File_write(file, "x", 1, MPI_CHAR, NO_STATUS));
    MPI_Wait(&request, NO_STATUS);
  } else if (me.rank == 1) {
    usleep(20000);
    MPI_Ssend(&value, 1, MPI_INT, 0, 0, WORLD);
    EXPECT_EQUAL(lockf(descriptor, F_ULOCK, 0), 0);
  }
  OK(MPI_File_close(&file));
  close(descriptor);
}

static void own_files(Place me) {
  char name[32];
  snprintf(name, sizeof name, "own-%d", me.rank);
  MPI_File file;
  OK(MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY,
                   MPI_INFO_NULL, &file));
  EXPECT(MPI_File_f2c(MPI_File_c2f(file)) == file);
  OK(MPI_File_write_all(file, name, 3, MPI_CHAR, NO_STATUS));
  OK(MPI_File_close(&file));
  OK(MPI_File_delete(name, MPI_INFO_NULL));
  FAILS(MPI_File_delete(name, MPI_INFO_NULL), MPI_ERR_NO_SUCH_FILE);
}

SCENARIOS(individual_pointer, shared_pointer, shared_pointer_needs_no_rank,
          append_in_sequence, atomic_mode, messages_move_meanwhile, own_files)
