// Where the standard leaves a choice, files behave as ROMIO's do. The same
// program runs on MPICH's processes to show that.
// RUN: rm -rf %t.d && mkdir %t.d && cd %t.d
// RUN: %weftcc -O1 %s -o %t && %in_layouts "1x3 2x2" %t
// RUN: %mpicc -O1 -Wno-unknown-pragmas %s -o %t.mpich
// RUN: %mpiexec -n 2 %t.mpich | grep 'done on 2 ranks'
#include "Inputs/files.h"

static void sync_waits_for_nobody(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  if (me.rank == me.size - 1) {
    OK(MPI_File_write(file, "head", 4, MPI_CHAR, NO_STATUS));
    OK(MPI_File_sync(file));
  }
  MPI_Barrier(WORLD);
  EXPECT_EQUAL(bytes_in(file), 4);
  OK(MPI_File_close(&file));
}

static void sync_waits_on_request(Place me) {
  MPI_File file = scratch_file_with("romio_synchronized_flush", "enable");
  if (me.rank == 1) {
    usleep(20000);
    OK(MPI_File_write(file, "late", 4, MPI_CHAR, NO_STATUS));
  }
  OK(MPI_File_sync(file));
  EXPECT_EQUAL(bytes_in(file), 4);
  OK(MPI_File_close(&file));
}

static void atomicity_waits_for_rank_0_alone(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  if (me.rank == 1)
    MPI_Recv(NULL, 0, MPI_INT, 0, 0, WORLD, NO_STATUS);
  OK(MPI_File_set_atomicity(file, 1));
  if (me.rank == 0)
    MPI_Send(NULL, 0, MPI_INT, 1, 0, WORLD);
  OK(MPI_File_close(&file));
}

static void unbuffered_collectives_wait_for_nobody(Place me) {
  MPI_File file = scratch_file_with("romio_cb_write", "disable");
  for (int call = 0; call < me.rank; ++call)
    OK(MPI_File_write_at_all(file, me.rank, "x", 1, MPI_CHAR, NO_STATUS));
  MPI_Barrier(WORLD);
  EXPECT_EQUAL(bytes_in(file), me.size);
  OK(MPI_File_close(&file));
}

static void what_is_tolerated(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL), reader;
  MPI_Status status;
  OK(MPI_File_write_at_all_begin(file, me.rank, "x", 1, MPI_CHAR));
  OK(MPI_File_write_all_end(file, "x", &status));
  EXPECT_EQUAL(count_in(&status, MPI_CHAR), 1);

  MPI_Datatype type;
  MPI_Type_contiguous(me.rank == 0, MPI_INT, &type);
  MPI_Type_commit(&type);
  OK(MPI_File_set_view(file, 0, type, type, "native", MPI_INFO_NULL));
  OK(MPI_File_write(file, &me.rank, 1, type, NO_STATUS));
  MPI_Type_free(&type);

  OK(MPI_File_open(WORLD, "scratch", MPI_MODE_RDONLY | MPI_MODE_DELETE_ON_CLOSE,
                   MPI_INFO_NULL, &reader));
  OK(MPI_File_write(reader, "", 0, MPI_CHAR, NO_STATUS));
  OK(MPI_File_close(&reader));
  OK(MPI_File_close(&file));
}

static void what_is_refused(Place me) {
  MPI_File file;
  MPI_Offset position;
  const int mode = MPI_MODE_CREATE | MPI_MODE_WRONLY | MPI_MODE_SEQUENTIAL;
  FAILS(MPI_File_open(WORLD, "daos:stream", mode, MPI_INFO_NULL, &file),
        MPI_ERR_IO);
  OK(MPI_File_open(WORLD, "ufs:stream", mode, MPI_INFO_NULL, &file));
  FAILS(MPI_File_get_position(file, &position), MPI_ERR_UNSUPPORTED_OPERATION);
  OK(MPI_File_close(&file));
  EXPECT_EQUAL(access("stream", F_OK), 0);
}

static void hints_come_back(Place me) {
  const char *const hints[][2] = {
      {"striping_unit", "65536"},     {"striping_factor", "2"},
      {"start_iodevice", "1"},        {"cb_buffer_size", "8192"},
      {"ind_rd_buffer_size", "4096"}, {"ind_wr_buffer_size", "2048"},
      {"cb_config_list", "*:*"},      {"cb_nodes", "1"},
      {"romio_no_indep_rw", "true"},  {"romio_ds_read", "disable"}};
  for (size_t at = 0; at < sizeof hints / sizeof *hints; ++at) {
    MPI_File file = scratch_file_with(hints[at][0], hints[at][1]);
    EXPECT(has_hint(file, hints[at][0], hints[at][1]));
    OK(MPI_File_close(&file));
  }
}

// The program's own lock must not stop its write, however short that is.
static void writes_pass_the_programs_locks(Place me) {
  MPI_File file = scratch_file(MPI_INFO_NULL);
  const int descriptor = open("scratch", O_RDWR);
  if (me.rank == 0)
    EXPECT_EQUAL(lockf(descriptor, F_LOCK, 0), 0);
  MPI_Barrier(WORLD);
  OK(MPI_File_write_at(file, me.rank, "x", 1, MPI_CHAR, NO_STATUS));
  MPI_Barrier(WORLD);
  close(descriptor);
  OK(MPI_File_close(&file));
}

SCENARIOS(sync_waits_for_nobody, sync_waits_on_request,
          atomicity_waits_for_rank_0_alone,
          unbuffered_collectives_wait_for_nobody, what_is_tolerated,
          what_is_refused, hints_come_back, writes_pass_the_programs_locks)
