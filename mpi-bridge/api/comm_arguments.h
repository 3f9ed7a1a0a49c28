// Checks and conversions that the calls on communicators, groups, topologies and attributes share.
#pragma once

#include "api/entry.h"
#include "derive/child.h"

#include <span>

namespace weft::api {

// Where a new communicator goes. It is MPI_COMM_NULL if the call fails.
inline MPI_Comm &comm_result(MPI_Comm *result) {
  return required(result, "the new communicator's address") = MPI_COMM_NULL;
}

inline MPI_Comm handle_for(CommRef comm) {
  return comm != nullptr ? publish_comm(std::move(comm)) : MPI_COMM_NULL;
}

inline void require_intracomm(const Comm &comm) {
  if (comm.is_inter())
    fail(MPI_ERR_COMM, "an intercommunicator is not allowed here");
}

inline void require_intercomm(const Comm &comm) {
  if (!comm.is_inter())
    fail(MPI_ERR_COMM, "the communicator is not an intercommunicator");
}

inline void check_rank_in(const Group &group, int rank, const char *role) {
  if (rank < 0 || rank >= group.size())
    fail(MPI_ERR_RANK, "%s %d is outside 0..%d", role, rank, group.size() - 1);
}

// A user's array, which may be null if it is empty.
template <class T> std::span<T> array_of(T *items, int count, const char *name) {
  if (count < 0)
    fail(MPI_ERR_ARG, "the length of %s is %d, which is negative", name, count);
  if (count > 0 && items == nullptr)
    fail_null(name);
  return {items, static_cast<std::size_t>(count)};
}

inline void give_attribute(std::optional<void *> value, void *attribute_val, int *flag) {
  void *&result = required(static_cast<void **>(attribute_val), "attribute_val");
  required(flag, "flag") = value ? 1 : 0;
  if (value)
    result = *value;
}

} // namespace weft::api
