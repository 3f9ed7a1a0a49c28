/* Stands in for the bridge. Prints a line for each team that is forked, with
   the mark that it takes. */

#include <mpi.h>
#include <omp-tools.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static __thread struct {
  MPI_Comm parent;
  int uniform;
  const char *where;
} mark;

void ompx_mpi_push_clause(MPI_Comm parent, int uniform, const char *where);

static void expect_no_mark(void) {
  if (mark.where) {
    printf("no team took the mark of %s\n", mark.where);
    abort();
  }
}

void ompx_mpi_push_clause(MPI_Comm parent, int uniform, const char *where) {
  expect_no_mark();
  mark.parent = parent;
  mark.uniform = uniform;
  mark.where = where;
}

static void on_fork(ompt_data_t *task, const ompt_frame_t *frame,
                    ompt_data_t *team, unsigned size, int flags,
                    const void *code) {
  const char *slash = mark.where ? strrchr(mark.where, '/') : NULL;
  (void)task, (void)frame, (void)team, (void)flags, (void)code;
  if (!mark.where)
    printf("plain %u\n", size);
  else
    printf("%s%s %u %s\n", mark.uniform ? "uniform " : "",
           mark.parent == MPI_COMM_WORLD  ? "world"
           : mark.parent == MPI_COMM_SELF ? "self"
                                          : "other",
           size, slash ? slash + 1 : mark.where);
  mark.where = NULL;
}

static int initialize(ompt_function_lookup_t lookup, int device,
                      ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  (void)device, (void)data;
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_fork);
  return 1;
}

static void finalize(ompt_data_t *data) {
  (void)data;
  expect_no_mark();
  puts("end");
}

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version,
                                          const char *runtime_version);
ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version,
                                          const char *runtime_version) {
  static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
  (void)omp_version, (void)runtime_version;
  return &tool;
}
