// One rank's arguments to a collective, checked, in the same shape for all kinds.
#pragma once

#include "base/integers.h"
#include "datatype/reduction.h"

namespace weft::coll {

enum class Kind : std::uint8_t {
  Barrier,
  Bcast,
  Gather,
  Gatherv,
  Scatter,
  Scatterv,
  Allgather,
  Allgatherv,
  Alltoall,
  Alltoallv,
  Alltoallw,
  NeighborAllgather,
  NeighborAllgatherv,
  NeighborAlltoall,
  NeighborAlltoallv,
  NeighborAlltoallw,
  Reduce,
  Allreduce,
  ReduceScatter,
  ReduceScatterBlock,
  Scan,
  Exscan,
};

constexpr bool is_reduction(Kind kind) { return kind >= Kind::Reduce; }
constexpr bool is_neighbourhood(Kind kind) {
  return kind >= Kind::NeighborAllgather && kind <= Kind::NeighborAlltoallw;
}
constexpr bool has_root(Kind kind) {
  return (kind >= Kind::Bcast && kind <= Kind::Scatterv) || kind == Kind::Reduce;
}

// The kinds whose counts differ from peer to peer, and so are known to the two peers alone.
constexpr bool has_varying_counts(Kind kind) {
  return kind == Kind::Gatherv || kind == Kind::Scatterv || kind == Kind::Alltoallv ||
         kind == Kind::Alltoallw || is_neighbourhood(kind);
}

enum class Form : std::uint8_t { Blocking, Nonblocking, Persistent };

// A buffer as a block for each peer. It refers to the user's arrays, so it must not outlive the
// call. One that does not matter on this rank has no type.
struct Blocks {
  Blocks() = default;
  // The same for every peer.
  Blocks(const Buffer &buffer) : base(buffer) {}

  Buffer operator[](int peer) const {
    if (counts.is_null()) [[likely]]
      return consecutive ? base.slice(peer * base.count, base.count) : base;
    if (types == nullptr)
      return base.slice(displacements[peer], counts[peer]);
    // As in MPICH, the type of an empty block is not looked at.
    if (counts[peer] == 0)
      return Buffer::of_bytes(nullptr, 0);
    return {offset_address(base.address, displacements[peer]), counts[peer],
            &Datatype::of(types[peer])};
  }

  Buffer base;
  bool consecutive = false; // each block is like `base` and follows the one before
  IntegerArray counts;
  IntegerArray displacements; // in bytes if there are `types`, else in items
  const MPI_Datatype *types = nullptr;
};

struct Call {
  Kind kind;
  int root = 0;
  // With MPI_IN_PLACE, the side that was left out is a part of the other.
  Blocks send{};
  Blocks receive{};
  Reduction reduction{};
  bool overwrites_input = false; // an all-to-all with MPI_IN_PLACE
  bool local_group_only = false; // an intercommunicator stands for its local group
};

} // namespace weft::coll
