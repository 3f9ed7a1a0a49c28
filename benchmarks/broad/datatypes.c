/* Data with a gap after each run of doubles, and the making of datatypes. */

#include "broad.h"

#include <stdlib.h>

static void write_runs(Run *run) {
  const int length = run->run_length;
  const double first = mark(run, run->rank);
  if (length == 1) {
    for (int i = 0; i < run->count; i++)
      run->out[2L * i] = first + i;
    return;
  }
  for (int i = 0; i < run->count; i += length)
    write_block(run->out + 2L * i, length, first + i);
}

static void check_runs(const Run *run, int writer) {
  const int length = run->run_length;
  const double first = mark(run, writer);
  if (length == 1) {
    for (int i = 0; i < run->count; i++)
      check_value("an element", run->in[2L * i], first + i);
    return;
  }
  for (int i = 0; i < run->count; i += length)
    check_block(run->in + 2L * i, length, first + i);
}

static void check_gaps(Run *run) {
  for (int i = 0; i < 2 * run->count; i++)
    if (i / run->run_length % 2 == 1)
      check_value("a gap", run->in[i], 0);
}

static void open_vector(Run *run, int length) {
  run->run_length = length;
  MPI_Type_vector(run->count / length, length, 2 * length, MPI_DOUBLE,
                  &run->type);
  MPI_Type_commit(&run->type);
}

static void open_strided(Run *run) { open_vector(run, 1); }
static void open_blocked(Run *run) { open_vector(run, 8); }

static MPI_Datatype half_of_array(int planes, int rows, int columns) {
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_subarray(3, (int[]){planes, rows, 2 * columns},
                           (int[]){planes, rows, columns}, (int[]){0, 0, 0},
                           MPI_ORDER_C, MPI_DOUBLE, &type);
  return type;
}

static void open_subarray(Run *run) {
  run->run_length = 32;
  run->type = half_of_array(8, run->count / 8 / 32, 32);
  MPI_Type_commit(&run->type);
}

static void open_indexed(Run *run) {
  run->run_length = 1;
  run->offsets = allocate(run->count * sizeof(int));
  /* Neighbours change places, so that no library finds a stride. */
  for (int i = 0; i < run->count; i++)
    run->offsets[i] = 2 * (i ^ (i >> 2 & 3));
  MPI_Type_create_indexed_block(run->count, 1, run->offsets, MPI_DOUBLE,
                                &run->type);
  MPI_Type_commit(&run->type);
}

static void ping_pong(Run *run) {
  for (int turn = 0; turn < 2; turn++) {
    if ((turn == 0) == run->leads) {
      write_runs(run);
      MPI_Send(run->out, 1, run->type, run->peer, 0, run->comm);
    } else {
      MPI_Recv(run->in, 1, run->type, run->peer, 0, run->comm,
               MPI_STATUS_IGNORE);
      check_runs(run, run->peer);
    }
  }
}

static void pack_and_unpack(Run *run) {
  double *packed = block_of(run, run->out, 2);
  const int bytes = run->count * (int)sizeof(double);
  int position = 0;
  write_runs(run);
  MPI_Pack(run->out, 1, run->type, packed, bytes, &position, run->comm);
  position = 0;
  MPI_Unpack(packed, bytes, &position, run->in, 1, run->type, run->comm);
  check_runs(run, run->rank);
}

static void commit_and_free(MPI_Datatype type, int expected_bytes) {
  int bytes = 0;
  MPI_Type_commit(&type);
  MPI_Type_size(type, &bytes);
  check_value("the datatype's size", bytes, expected_bytes);
  MPI_Type_free(&type);
}

static void make_vector(Run *run) {
  const int count = 64 + (int)(run->round % 64);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_vector(count, 1, 2, MPI_DOUBLE, &type);
  commit_and_free(type, 8 * count);
}

static void make_struct(Run *run) {
  const int letters = 1 + (int)(run->round % 64);
  MPI_Datatype type = MPI_DATATYPE_NULL;
  MPI_Type_create_struct(3, (int[]){1, 3, letters}, (MPI_Aint[]){0, 8, 40},
                         (MPI_Datatype[]){MPI_INT, MPI_DOUBLE, MPI_CHAR},
                         &type);
  commit_and_free(type, 28 + letters);
}

static void make_subarray(Run *run) {
  const int rows = 8 + (int)(run->round % 64);
  commit_and_free(half_of_array(8, rows, 8), 8 * 8 * 8 * rows);
}

const Case datatype_cases[] = {
    {"strided",
     ping_pong,
     {512, 8 * K, 256 * K},
     open_strided,
     check_gaps,
     .operations = 2,
     .blocks = 2},
    {"blocked",
     ping_pong,
     {8 * K, 64 * K, 256 * K},
     open_blocked,
     check_gaps,
     .operations = 2,
     .blocks = 2},
    {"subarray",
     ping_pong,
     {32 * K, 512 * K},
     open_subarray,
     check_gaps,
     .operations = 2,
     .blocks = 2},
    {"indexed",
     ping_pong,
     {8 * K},
     open_indexed,
     check_gaps,
     .operations = 2,
     .blocks = 2},
    {"pack", pack_and_unpack, {8 * K}, open_strided, check_gaps, .blocks = 3},
    {"type-vector", .step = make_vector},
    {"type-struct", .step = make_struct},
    {"type-subarray", .step = make_subarray},
    {0},
};
