// The blocks that a collective which only moves data takes from rank to rank.
//
// They are spread over rounds. In round k a rank sends to the k-th rank after it, and receives from
// the k-th before it, so that none is flooded. A rank that works through the rounds in order, any
// number at a time, cannot deadlock with another that does.
#pragma once

#include "coll/plan.h"
#include "comm/topology.h"

namespace weft::coll {

enum class Direction : std::uint8_t { Out, In };

class Rounds {
public:
  WEFT_INLINE Rounds(const Comm &comm, const Call &call)
      : comm_(comm), call_(call), remote_(spans_two_groups(comm, call)),
        peers_(remote_ ? static_cast<int>(comm.peers.size()) : comm.size),
        ring_(std::max(peers_, comm.size)),
        is_root_(has_root(call.kind) && call.root == (remote_ ? MPI_ROOT : comm.rank)) {}

  int count() const {
    return is_neighbourhood(call_.kind) || (has_root(call_.kind) && !is_root_) ? 1 : ring_;
  }
  // Whether the rank has a block for itself, which no round visits.
  bool has_own_block() const {
    return !remote_ && !is_neighbourhood(call_.kind) && (is_root_ || !has_root(call_.kind));
  }

  // Calls `visit(peer, index)` for each block of these rounds. Blocks between two ranks come in the
  // same order on both.
  template <class Visit>
  WEFT_INLINE void for_each_block(Direction direction, int first, int end, Visit visit) const {
    if (is_neighbourhood(call_.kind))
      return for_each_neighbour(direction, visit);
    if (has_root(call_.kind)) {
      const bool gathers = call_.kind == Kind::Gather || call_.kind == Kind::Gatherv;
      if (((direction == Direction::In) == gathers) != is_root_)
        return;
      if (!is_root_) {
        if (call_.root >= 0)
          visit(Peer{call_.root, remote_}, 0);
        return;
      }
    }
    for (int round = remote_ ? first : std::max(first, 1); round < end; ++round) {
      int peer = comm_.rank + (direction == Direction::Out ? round : ring_ - round);
      peer -= peer >= ring_ ? ring_ : 0;
      if (peer < peers_)
        visit(Peer{peer, remote_}, peer);
    }
  }

private:
  template <class Visit> void for_each_neighbour(Direction direction, Visit visit) const {
    const Topology &topology = *comm_.topology;
    const bool out = direction == Direction::Out;
    const std::vector<int> &neighbours = out ? topology.destinations : topology.sources;
    // A grid's lower and upper neighbour may be one rank, which sends downward first.
    const int flip = !out && topology.kind == MPI_CART ? 1 : 0;
    for (int index = 0; index < std::ssize(neighbours); ++index)
      if (const int peer = neighbours[index ^ flip]; peer != MPI_PROC_NULL)
        visit(Peer{peer}, index ^ flip);
  }

  const Comm &comm_;
  const Call &call_;
  bool remote_;
  int peers_;
  int ring_;
  bool is_root_;
};

} // namespace weft::coll
