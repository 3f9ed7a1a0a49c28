#include "datatype/user_operator.h"

#include "host/handles.h"
#include "host/mpich.h"

namespace weft {
namespace {

// Made once for each handle value, and never deallocated.
using Entry = std::shared_ptr<const UserOperator>;

constinit SparseArray<Entry, 2 * handle_index_limit> entries;
std::mutex adding;

// MPICH's directly and indirectly allocated handles differ in bit 30, and each count from 0.
std::uint32_t operator_slot(MPI_Op handle) {
  return (handle & (handle_index_limit - 1)) * 2 + (handle >> 30 & 1);
}

Entry *entry_of(MPI_Op handle) {
  const bool allocated = handle < 0 && (handle & 0x3c000000) == MPI_OP_NULL;
  return allocated ? entries.get(operator_slot(handle)) : nullptr;
}

} // namespace

void UserOperator::apply(const void *left, void *right, MPI_Count items, MPI_Datatype type) const {
  void *const input = const_cast<void *>(left);
  int narrow_items = static_cast<int>(items);
  if (function != nullptr)
    function(input, right, &narrow_items, &type);
  else if (large_function != nullptr)
    large_function(input, right, &items, &type);
  else
    extended_function(input, right, items, type, extra_state);
}

void remember_operator(MPI_Op handle, const UserOperator &definition) {
  const std::lock_guard guard(adding);
  if (entry_of(handle) == nullptr)
    entries.set(operator_slot(handle), new Entry);
  // NOLINTNEXTLINE(modernize-make-shared): it takes no deleter
  entry_of(handle)->reset(new UserOperator(definition), [handle](const UserOperator *unused) {
    delete unused;
    MPI_Op freed = handle;
    mpich.Op_free(&freed);
  });
}

std::shared_ptr<const UserOperator> find_operator(MPI_Op handle) {
  const Entry *entry = entry_of(handle);
  return entry != nullptr ? *entry : nullptr;
}

int free_operator(MPI_Op *handle) {
  Entry last_use;
  if (Entry *entry = handle != nullptr ? entry_of(*handle) : nullptr) {
    const std::lock_guard guard(adding);
    last_use = std::move(*entry);
  }
  if (last_use == nullptr)
    return mpich.Op_free(handle);
  *handle = MPI_OP_NULL;
  return MPI_SUCCESS;
}

} // namespace weft
