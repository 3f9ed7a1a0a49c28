// Put, get and the accumulates. On a mapped target they are done when they return; the rest goes
// through cross-memory attach or an OperationQueue.
#pragma once

#include "datatype/block_copy.h"
#include "rma/window.h"

namespace weft::rma {

// A user's arguments that name memory at the target.
struct TargetBuffer {
  int rank;
  MPI_Aint displacement;
  MPI_Count count;
  MPI_Datatype type;
};

// What is left of an operation before the origin's buffers are the user's again.
struct LocalCompletion {
  OperationQueue *queue = nullptr;
  SequenceNumber sequence = 0;
};

// The short way for a put or get of the same builtin items on both sides, on a mapped target. Gives
// the memory there, or an empty block for any other call, right or wrong.
WEFT_INLINE Block find_mapped_block(Window &window, const void *origin, MPI_Count count,
                                    MPI_Datatype handle, const TargetBuffer &remote) {
  if (handle != remote.type || count != remote.count || count <= 0 || count > INT32_MAX ||
      !host::is_builtin_type(handle) || origin == nullptr || origin == MPI_IN_PLACE ||
      static_cast<std::size_t>(remote.rank) >= window.targets.size()) [[unlikely]]
    return {};
  const Target &target = window.targets[remote.rank];
  const MPI_Count size = count * Datatype::of(handle).size;
  MPI_Aint offset = 0;
  if (!target.is_mapped || size == 0 ||
      __builtin_mul_overflow(remote.displacement, target.displacement_unit, &offset) ||
      offset < 0 || offset > target.size - size) [[unlikely]]
    return {};
  if (host::gpu_may_be_present) [[unlikely]]
    host::require_host_memory(origin);
  window.epochs.note_access(remote.rank);
  return {target.base + offset, static_cast<std::size_t>(size)};
}

LocalCompletion put(Window &window, const Buffer &source, const TargetBuffer &remote);
LocalCompletion get(Window &window, const Buffer &result, const TargetBuffer &remote);
// `operand` is empty for MPI_NO_OP, and `result` is null for MPI_Accumulate.
LocalCompletion accumulate(Window &window, const Buffer &operand, const Buffer *result,
                           const TargetBuffer &remote, MPI_Op op);

// These take one item of a predefined type. The result may be one of the other arguments.
void fetch_and_op(Window &window, const void *operand, void *result, const TargetBuffer &remote,
                  MPI_Op op);
void compare_and_swap(Window &window, const void *desired, const void *expected, void *result,
                      const TargetBuffer &remote);

MPI_Request make_request(Window &window, LocalCompletion completion);

} // namespace weft::rma
