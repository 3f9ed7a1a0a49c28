// For ./dev nfs. Two ranks stand for two nodes: each works in its own mount of
// /run/export, whose name is an argument followed by its rank.
#include "files.h"

#include <sys/stat.h>

enum { PAGE = 4096, CREATE = MPI_MODE_CREATE | MPI_MODE_RDWR };

static char **mounts;
static _Thread_local const char *mount;

// The result lasts until the next call but one.
static const char *own(Place me, const char *name) {
  static _Thread_local char paths[2][256];
  static _Thread_local int turn;
  char *path = paths[turn ^= 1];
  snprintf(path, sizeof *paths, "%s%d/%s", mount, me.rank, name);
  return path;
}

static MPI_File open_own(MPI_Comm comm, Place me, const char *name, int mode) {
  MPI_File file;
  OK(MPI_File_open(comm, own(me, name), mode, MPI_INFO_NULL, &file));
  return file;
}

static void settle(MPI_File file) {
  OK(MPI_File_sync(file));
  MPI_Barrier(WORLD);
  OK(MPI_File_sync(file));
}

static char byte_at(MPI_File file, MPI_Offset offset) {
  char byte = 0;
  OK(MPI_File_read_at(file, offset, &byte, 1, MPI_CHAR, NO_STATUS));
  return byte;
}

// Both nodes have read a page before they write to it, and then beyond it.
static void one_page(Place me, MPI_Comm comm) {
  MPI_File file = open_own(comm, me, "page", CREATE);
  OK(MPI_File_preallocate(file, PAGE));
  settle(file);
  EXPECT_EQUAL(byte_at(file, me.next), 0);
  settle(file);
  OK(MPI_File_write_at(file, me.rank, &"ab"[me.rank], 1, MPI_CHAR, NO_STATUS));
  OK(MPI_File_write_at(file, PAGE + me.rank, "c", 1, MPI_CHAR, NO_STATUS));
  settle(file);
  EXPECT(byte_at(file, 0) == 'a' && byte_at(file, 1) == 'b');
  EXPECT_EQUAL(bytes_in(file), PAGE + 2);
  OK(MPI_File_close(&file));
  MPI_Barrier(WORLD);
  if (me.rank == 0)
    OK(MPI_File_delete(own(me, "page"), MPI_INFO_NULL));
  MPI_Barrier(WORLD);
}

static void interleaved(Place me, MPI_Comm comm) {
  enum { COUNT = 20, ROUNDS = 10 };
  MPI_File file = open_own(comm, me, "interleaved", CREATE);
  int *values = make_ints(COUNT, me.rank);
  view_stripes(file, me.rank, 1, me.size);
  for (int round = 0; round < ROUNDS; ++round) {
    MPI_Barrier(WORLD);
    OK(MPI_File_write(file, values, COUNT, MPI_INT, NO_STATUS));
  }
  OK(MPI_File_write_all(file, values, COUNT, MPI_INT, NO_STATUS));
  settle(file);
  view_stripes(file, me.next, 1, me.size);
  for (int round = 0; round <= ROUNDS; ++round) {
    OK(MPI_File_read_all(file, values, COUNT, MPI_INT, NO_STATUS));
    EXPECT(are_ints(values, COUNT, me.next));
  }
  MPI_Barrier(WORLD);
  OK(MPI_File_set_size(file, 0));
  OK(MPI_File_close(&file));
  free(values);
}

// Rank 1 has just seen a name missing, or meaning an older file.
static void names(Place me) {
  EXPECT(access(own(me, "run/data"), F_OK) != 0);
  MPI_Barrier(WORLD);
  if (me.rank == 0)
    EXPECT_EQUAL(mkdir(own(me, "run"), 0777), 0);
  for (int round = 0; round < 2; ++round) {
    MPI_File file = open_own(WORLD, me, "run/data", CREATE | MPI_MODE_EXCL);
    OK(MPI_File_write_shared(file, "x", 1, MPI_CHAR, NO_STATUS));
    settle(file);
    EXPECT(bytes_in(file) == 2 && byte_at(file, 0) && byte_at(file, 1));
    OK(MPI_File_close(&file));
    if (me.rank == 0)
      EXPECT_EQUAL(rename(own(me, "run/data"), own(me, "run/old")), 0);
  }
  if (me.rank == 0) {
    OK(MPI_File_delete(own(me, "run/old"), MPI_INFO_NULL));
    EXPECT_EQUAL(rmdir(own(me, "run")), 0);
  }
  MPI_Barrier(WORLD);
}

static void report(Place me, const char *what) {
  if (me.rank == 0)
    fprintf(stderr, "%s: %s\n", mount, what);
}

static void each_mount(Place me) {
  for (char **each = mounts; (mount = *each) != NULL; ++each) {
    names(me);
    report(me, "new names are found");
    for (int apart = 0; apart < 2; ++apart) {
      one_page(me, apart ? MPI_COMM_SELF : WORLD);
      interleaved(me, apart ? MPI_COMM_SELF : WORLD);
      report(me, apart ? "separate handles lose nothing" : "nothing is lost");
    }
    MPI_File file =
        open_own(WORLD, me, "atomic", CREATE | MPI_MODE_DELETE_ON_CLOSE);
    expect_atomic_accesses(file, me, 20);
    OK(MPI_File_close(&file));
    report(me, "atomic mode holds");
  }
}

int main(int argc, char **argv) {
  mounts = argv + 1;
  return run_scenarios((Scenario *[]){each_mount}, 1);
}
