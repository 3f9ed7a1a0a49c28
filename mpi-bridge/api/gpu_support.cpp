// A program that hears yes passes device pointers, which Weft's ranks cannot take.

#include "api/entry.h"
#include "api/lifecycle.h"
#include "runtime/program_ranks.h"

namespace weft::api {
namespace {

bool is_served_by_weft() {
  return current_messenger != nullptr || joined_rank != nullptr || expects_one_rank;
}

int no_if_served_by_weft() { return is_served_by_weft() ? 0 : pass_to_host; }

} // namespace

int X_Query_cuda_support() { return no_if_served_by_weft(); }
int X_Query_hip_support() { return no_if_served_by_weft(); }
int X_Query_ze_support() { return no_if_served_by_weft(); }

int X_GPU_query_support(int /*gpu_type*/, int *is_supported) {
  if (!is_served_by_weft())
    return pass_to_host;
  required(is_supported, "is_supported") = 0;
  return MPI_SUCCESS;
}

} // namespace weft::api
