#include "host/operators.h"

#include "host/handles.h"
#include "host/mpich.h"

#include <climits>

namespace weft::host {
namespace {

// Made once for each handle value, and never deallocated.
using OperatorEntry = std::shared_ptr<const UserOperator>;

constinit SparseArray<OperatorEntry, 2 * handle_index_limit> operator_entries;
std::mutex changing_operators;

// MPICH's directly and indirectly allocated handles differ in bit 30, and each count from 0.
std::uint32_t operator_slot(MPI_Op handle) {
  return (handle & (handle_index_limit - 1)) * 2 + (handle >> 30 & 1);
}

OperatorEntry *operator_entry(MPI_Op handle) {
  const bool allocated = handle < 0 && (handle & 0x3c000000) == MPI_OP_NULL;
  return allocated ? operator_entries.get(operator_slot(handle)) : nullptr;
}

// What MPICH calls for a process-level reduction.
void apply_for_mpich(void *in, void *inout, MPI_Count items, MPI_Datatype type, void *state) {
  const auto &definition = *static_cast<const UserOperator *>(state);
  if (definition.function != nullptr && items > INT_MAX)
    fatal("a reduction of %lld items needs an operator from MPI_Op_create_c", items);
  definition.apply(in, inout, items, user_type(type));
}

void destroy_for_mpich(void *state) {
  const std::unique_ptr<UserOperator> definition(static_cast<UserOperator *>(state));
  if (definition->destructor != nullptr)
    definition->destructor(definition->extra_state);
}

int create_in_mpich(const UserOperator &definition, MPI_Op *result) {
  const int commute = definition.commutes ? 1 : 0;
  const bool is_plain = definition.function != nullptr || definition.large_function != nullptr;
  if (definition.extended_function != nullptr || (is_plain && mpich.X_Op_create_x)) {
    auto *copy = new UserOperator(definition);
    const int code = mpich.X_Op_create_x(apply_for_mpich, destroy_for_mpich, commute, copy, result);
    if (code != MPI_SUCCESS)
      delete copy;
    return code;
  }
  return definition.large_function != nullptr
             ? mpich.Op_create_c(definition.large_function, commute, result)
             : mpich.Op_create(definition.function, commute, result);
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

int create_operator(const UserOperator &definition, MPI_Op *result) {
  if (const int code = create_in_mpich(definition, result); code != MPI_SUCCESS)
    return code;
  const MPI_Op handle = *result;
  const std::lock_guard guard(changing_operators);
  if (operator_entry(handle) == nullptr)
    operator_entries.set(operator_slot(handle), new OperatorEntry);
  // NOLINTNEXTLINE(modernize-make-shared): it takes no deleter
  operator_entry(handle)->reset(new UserOperator(definition), [handle](const UserOperator *unused) {
    delete unused;
    MPI_Op freed = handle;
    mpich.Op_free(&freed);
  });
  return MPI_SUCCESS;
}

std::shared_ptr<const UserOperator> find_operator(MPI_Op handle) {
  const OperatorEntry *entry = operator_entry(handle);
  return entry != nullptr ? *entry : nullptr;
}

int free_operator(MPI_Op *handle) {
  OperatorEntry last_use;
  if (OperatorEntry *entry = handle != nullptr ? operator_entry(*handle) : nullptr) {
    const std::lock_guard guard(changing_operators);
    last_use = std::move(*entry);
  }
  if (last_use == nullptr)
    return mpich.Op_free(handle);
  *handle = MPI_OP_NULL;
  return MPI_SUCCESS;
}

void reduce_local(const void *left, void *right, MPI_Count items, MPI_Datatype type, MPI_Op op) {
  check(mpich.Reduce_local_c(left, right, items, type, op));
}

} // namespace weft::host
