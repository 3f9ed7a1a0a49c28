// A rank that blocks in a call on a process-level object still answers its
// messages, and the library's own calls and callbacks mean the process.
//
// RUN: %weftcc %s -o %t
// RUN: rm -rf %t.dir && mkdir %t.dir && cd %t.dir
// RUN: %in_layouts "2x1 2x2" %t

#include "scenarios.h"

#include <omp.h>

static MPI_Comm processes;
static MPI_Win window;
static MPI_File file;

// The second process joins `call` only once the first has matched its message.
static void while_a_message_is_due(Place me, void (*call)(void)) {
  if (omp_get_thread_num() != 0)
    return;
  int value = -1;
  MPI_Request request = MPI_REQUEST_NULL;
  if (me.rank == 0) {
    MPI_Irecv(&value, 1, MPI_INT, me.size / 2, 0, WORLD, &request);
    MPI_Send(NULL, 0, MPI_INT, me.size / 2, 1, WORLD);
  } else {
    MPI_Recv(NULL, 0, MPI_INT, 0, 1, WORLD, NO_STATUS);
    usleep(20000);
    MPI_Ssend(&me.rank, 1, MPI_INT, 0, 0, WORLD);
  }
  call();
  MPI_Wait(&request, NO_STATUS);
  EXPECT_EQUAL(value, me.rank == 0 ? me.size / 2 : -1);
}

static void fence(void) { MPI_Win_fence(0, window); }

static void free_window(void) { MPI_Win_free(&window); }

static void open_on_the_parent(void) {
  const int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
  EXPECT_EQUAL(
      MPI_File_open(ompx_mpi_parent(WORLD), "data", mode, MPI_INFO_NULL, &file),
      MPI_SUCCESS);
}

static void write_in_order(void) {
  const int process = rank_in(processes);
  int all[2] = {-1, -1};
  MPI_File_write_ordered(file, &process, 1, MPI_INT, NO_STATUS);
  MPI_File_sync(file);
  MPI_Barrier(processes);
  MPI_File_read_at_all(file, 0, all, 2, MPI_INT, NO_STATUS);
  EXPECT(all[0] == 0 && all[1] == 1);
  MPI_File_close(&file);
}

static void create_from_a_group(void) {
  MPI_Group group;
  MPI_Comm comm;
  MPI_Comm_group(processes, &group);
  MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                             &comm);
  MPI_Comm_free(&comm);
  MPI_Group_free(&group);
}

static void calls_that_block(Place me) {
  void (*const calls[])(void) = {fence, free_window, open_on_the_parent,
                                 write_in_order, create_from_a_group};
  for (size_t i = 0; i < sizeof calls / sizeof *calls; ++i)
    while_a_message_is_due(me, calls[i]);
}

static int size_in_callback;

static int note_size(MPI_Comm comm, int keyval, void *state, void *value,
                     void *copy, int *keep) {
  (void)keyval, (void)state, (void)value, (void)copy;
  size_in_callback = size_of(comm);
  *keep = 0;
  return MPI_SUCCESS;
}

static void callbacks_mean_the_process(Place me) {
  (void)me;
  if (omp_get_thread_num() != 0)
    return;
  MPI_Comm copy;
  MPI_Comm_dup(ompx_mpi_parent(WORLD), &copy);
  EXPECT_EQUAL(size_in_callback, 2);
  MPI_Comm_free(&copy);
}

int main(void) {
  static int cell;
  int keyval;
  MPI_Init(NULL, NULL);
  MPI_Comm_dup(WORLD, &processes);
  MPI_Win_create(&cell, sizeof cell, 1, MPI_INFO_NULL, processes, &window);
  MPI_Comm_create_keyval(note_size, MPI_COMM_NULL_DELETE_FN, &keyval, NULL);
  MPI_Comm_set_attr(WORLD, keyval, NULL);
  Scenario *const scenarios[] = {calls_that_block, callbacks_mean_the_process};
  return run_scenarios(scenarios, 2);
}
