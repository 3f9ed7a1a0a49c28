// A write through one handle survives although it lies in a hole that another
// handle is reading and writing back at that moment.
// UNSUPPORTED: sanitize-address, sanitize-thread
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x2" %t
#define _GNU_SOURCE
#include "Inputs/files.h"

#include <stdatomic.h>
#include <sys/syscall.h>

enum { PIECES = 64, HOLE = 16 << 10 };

static atomic_int has_read, has_written, is_writing, writes_first;

// Holds the filler between its read and its write, unless the other rank waits.
ssize_t pread(int descriptor, void *data, size_t size, off_t offset) {
  const ssize_t found = syscall(SYS_pread64, descriptor, data, size, offset);
  if (!atomic_exchange(&has_read, 1))
    for (int turn = 0; turn < 100 && !has_written; ++turn)
      usleep(1000);
  return found;
}

// Holds the other rank at its write, past all its checks, until the filler has
// read.
ssize_t pwrite(int descriptor, const void *data, size_t size, off_t offset) {
  const int is_held = writes_first && !atomic_exchange(&is_writing, 1);
  for (int turn = 0; is_held && turn < 100 && !has_read; ++turn)
    usleep(1000);
  return syscall(SYS_pwrite64, descriptor, data, size, offset);
}

// Rank 0 writes every other int, with one long hole in the middle.
static void write_into_hole(Place me, MPI_Offset offset, int size,
                            int is_first) {
  static char data[HOLE], back[HOLE];
  MPI_File file;
  if (me.rank == 0) {
    has_read = has_written = is_writing = 0;
    writes_first = is_first;
    memset(data, 'w', sizeof data);
  }
  MPI_Barrier(WORLD);
  OK(MPI_File_open(MPI_COMM_SELF, "both", MPI_MODE_CREATE | MPI_MODE_RDWR,
                   MPI_INFO_NULL, &file));
  if (me.rank == 0) {
    int places[PIECES], values[PIECES] = {0};
    for (int at = 0; at < PIECES; ++at)
      places[at] = 2 * at + (at < PIECES / 2 ? 0 : HOLE / (int)sizeof(int));
    MPI_Datatype type;
    MPI_Type_create_indexed_block(PIECES, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    OK(MPI_File_set_view(file, 0, MPI_INT, type, "native", MPI_INFO_NULL));
    MPI_Type_free(&type);
    while (is_first && !is_writing)
      usleep(100);
    OK(MPI_File_write(file, values, PIECES, MPI_INT, NO_STATUS));
    EXPECT(has_read);
  } else {
    while (!is_first && !has_read)
      usleep(100);
    OK(MPI_File_write_at(file, offset, data, size, MPI_CHAR, NO_STATUS));
    has_written = 1;
  }
  MPI_Barrier(WORLD);
  if (me.rank == 1) {
    OK(MPI_File_read_at(file, offset, back, size, MPI_CHAR, NO_STATUS));
    EXPECT(memcmp(back, data, size) == 0);
  }
  OK(MPI_File_close(&file));
}

static void short_write(Place me) { write_into_hole(me, 4, 4, 0); }
static void earlier_write(Place me) { write_into_hole(me, 12, 4, 1); }
static void long_write(Place me) { write_into_hole(me, 4L * PIECES, HOLE, 0); }

SCENARIOS(short_write, earlier_write, long_write)
