#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>

static atomic_int regions, threads;

static void on_region(ompt_data_t *task, const ompt_frame_t *frame,
                      ompt_data_t *region, unsigned size, int flags,
                      const void *code) {
  ++regions;
}

static void on_thread(ompt_scope_endpoint_t endpoint, ompt_data_t *region,
                      ompt_data_t *task, unsigned size, unsigned index,
                      int flags) {
  threads += endpoint == ompt_scope_begin && (flags & ompt_task_implicit);
}

static int initialize(ompt_function_lookup_t lookup, int device,
                      ompt_data_t *data) {
  ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
  set(ompt_callback_parallel_begin, (ompt_callback_t)on_region);
  set(ompt_callback_implicit_task, (ompt_callback_t)on_thread);
  return 1;
}

static void finalize(ompt_data_t *data) {
  printf("tool: %d regions, %d threads\n", regions, threads);
}

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version,
                                          const char *runtime_version) {
  static ompt_start_tool_result_t tool = {initialize, finalize, {0}};
  return &tool;
}
