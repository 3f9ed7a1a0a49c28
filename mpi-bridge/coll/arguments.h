// Checks the arguments of each collective and makes a Call of them. All throw for a mistake.
#pragma once

#include "coll/call.h"
#include "comm/comm.h"

namespace weft::coll {

// One side of a call as the user gave it. Nothing is looked at unless it matters on this rank.
struct Side {
  const void *address;
  MPI_Count count = 0;
  MPI_Datatype type = MPI_DATATYPE_NULL;
  IntegerArray counts{};
  IntegerArray displacements{};
  const MPI_Datatype *types = nullptr;
  enum class Shape : std::uint8_t { Equal, Varying, Typed } shape = Shape::Equal;
};

inline Side equal(const void *address, MPI_Count count, MPI_Datatype type) {
  return {address, count, type};
}
inline Side varying(const void *address, IntegerArray counts, IntegerArray displacements,
                    MPI_Datatype type) {
  return {address, 0, type, counts, displacements, nullptr, Side::Shape::Varying};
}
inline Side typed(const void *address, IntegerArray counts, IntegerArray displacements,
                  const MPI_Datatype *types) {
  return {address, 0, MPI_DATATYPE_NULL, counts, displacements, types, Side::Shape::Typed};
}

Call bcast_call(const Comm &comm, const Side &data, int root);
Call gather_call(const Comm &comm, Kind kind, const Side &send, const Side &receive, int root);
Call scatter_call(const Comm &comm, Kind kind, const Side &send, const Side &receive, int root);
// May copy the caller's block to its place, unless the form is the persistent one.
Call allgather_call(const Comm &comm, Kind kind, Form form, const Side &send, const Side &receive);
Call alltoall_call(const Comm &comm, Kind kind, const Side &send, const Side &receive);
Call neighbour_call(const Comm &comm, Kind kind, const Side &send, const Side &receive);

Call reduce_call(const Comm &comm, const void *input, const Side &output, MPI_Op op, int root);
// MPI_Allreduce, MPI_Scan and MPI_Exscan.
Call allreduce_call(const Comm &comm, Kind kind, const void *input, const Side &output, MPI_Op op);
// `send` is the whole input, and `receive` the caller's part of the result.
Call reduce_scatter_call(const Comm &comm, Kind kind, const void *input, const Side &output,
                         MPI_Op op);

} // namespace weft::coll
