// An OMPT tool sees a guest as a member of the team.
// RUN: %weftcc %s -o %t
// RUN: env WEFT_LEND=1 OMP_NUM_THREADS=2,3 %weftrun -n 1 -t 2 %t | FileCheck %s
// UNSUPPORTED: sanitize-thread

#include "Inputs/meeting.h"

#include <omp-tools.h>

static int implicit_tasks;
static __thread int has_begun;

static void on_thread(ompt_thread_t type, ompt_data_t *data) {
  (void)type, (void)data;
  has_begun = 1;
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *team,
                             ompt_data_t *task, unsigned size, unsigned index,
                             int flags) {
  (void)team, (void)task;
  if (endpoint != ompt_scope_begin || !(flags & ompt_task_implicit))
    return;
  EXPECT(has_begun && index < size);
  ADD(implicit_tasks, 1);
}

static int start(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
  (void)device, (void)data;
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_thread_begin, (ompt_callback_t)on_thread);
  set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
  return 1;
}

static void stop(ompt_data_t *data) { (void)data; }

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version,
                                          const char *runtime_version) {
  (void)omp_version, (void)runtime_version;
  static ompt_start_tool_result_t result = {start, stop, {0}};
  return &result;
}

static int counted_team(void) {
  const int before = LOAD(implicit_tasks);
  const int size = team_size();
  EXPECT_EQUAL(LOAD(implicit_tasks) - before, size);
  return size;
}

int main(void) {
  MPI_Init(NULL, NULL);
#pragma omp parallel mpi
  {
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank() == 0)
      EXPECT_EQUAL(counted_team(), 3);
    MPI_Barrier(MPI_COMM_WORLD);
  }
  MPI_Finalize();
  puts("done"); // CHECK: done
}
