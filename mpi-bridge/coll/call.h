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
  // For Weft's own use, with one rank of each process acting for the others: the lowest.
  AllgatherToLeaders,
  BcastFromLeaders,
  Reduce,
  Allreduce,
  ReduceScatter,
  ReduceScatterBlock,
  Scan,
  Exscan,
};

inline constexpr std::size_t kind_count = static_cast<std::size_t>(Kind::Exscan) + 1;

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
// call unless it has a `table`. One that does not matter on this rank has no type.
struct Blocks {
  Blocks() = default;
  // The same for every peer.
  Blocks(const Buffer &buffer) : base(buffer) {}

  bool varies() const { return table != nullptr || !counts.is_null(); }

  WEFT_INLINE Buffer operator[](int peer) const {
    if (!varies()) [[likely]]
      return consecutive ? base.slice(peer * base.count, base.count) : base;
    if (table != nullptr)
      return table[peer];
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
  const Buffer *table = nullptr; // if set, it stands for all of the above
};

struct Call {
  // The items of a reduce-scatter's result that go to this rank.
  MPI_Count part_of(int rank) const { return parts.is_null() ? receive.base.count : parts[rank]; }

  Kind kind;
  int root = 0;
  // With MPI_IN_PLACE, the side that was left out is a part of the other.
  Blocks send{};
  Blocks receive{};
  Reduction reduction{};
  IntegerArray parts{};          // the counts of MPI_Reduce_scatter
  bool overwrites_input = false; // an all-to-all with MPI_IN_PLACE
  bool local_group_only = false; // an intercommunicator stands for its local group
  bool is_checked = true;        // under WEFT_CHECK
};

} // namespace weft::coll
