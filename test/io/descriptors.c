// A rank uses only descriptors that it has opened, on threads that it started.
// UNSUPPORTED: sanitize-thread
// RUN: %weftcc -O1 %s -o %t && rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %in_layouts "1x3" %t
#define _GNU_SOURCE
#include "Inputs/files.h"

#include <sched.h>
#include <sys/resource.h>

// More files than one rank's limit would allow all ranks together.
static void many_files(Place me) {
  enum { FILES = 60 };
  MPI_File files[FILES];
  struct rlimit limit;
  if (me.rank == 0) {
    getrlimit(RLIMIT_NOFILE, &limit);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){128, limit.rlim_max});
  }
  for (int at = 0; at < FILES; ++at)
    OK(MPI_File_open(WORLD, "many", MPI_MODE_CREATE | MPI_MODE_RDWR,
                     MPI_INFO_NULL, &files[at]));
  for (int at = 0; at < FILES; ++at)
    OK(MPI_File_close(&files[at]));
}

// In each rank's table the file has another number.
static void separate_tables(Place me) {
  enum { COUNT = 50000, REQUESTS = 10, PART = COUNT / REQUESTS };
  if (me.rank != 0)
    EXPECT_EQUAL(unshare(CLONE_FILES), 0);
  MPI_Barrier(WORLD);
  for (int spare = 0; spare < me.rank; ++spare)
    EXPECT(open("/dev/null", O_RDONLY) >= 0);
  MPI_File file = scratch_file_with("cb_buffer_size", "4096");
  view_stripes(file, me.rank, 1, me.size);
  int *values = make_ints(COUNT, me.rank), *back = make_ints(COUNT, -1);
  MPI_Request requests[REQUESTS];
  for (long at = 0; at < REQUESTS; ++at)
    OK(MPI_File_iwrite(file, values + at * PART, PART, MPI_INT, &requests[at]));
  OK(MPI_Waitall(REQUESTS, requests, MPI_STATUSES_IGNORE));
  OK(MPI_File_write_all(file, values, COUNT, MPI_INT, NO_STATUS));
  for (long half = 0; half < 2; ++half) {
    OK(MPI_File_read_at_all(file, half * COUNT, back, COUNT, MPI_INT,
                            NO_STATUS));
    EXPECT(are_ints(back, COUNT, me.rank));
  }
  OK(MPI_File_sync(file));
  OK(MPI_File_close(&file));
  free(values);
  free(back);
}

SCENARIOS(many_files, separate_tables)
