// What one rank keeps about the collectives of one communicator. MPI lets only one of the rank's
// threads at a time call a collective on it, so nothing here is locked.
#pragma once

#include "coll/board.h"
#include "coll/call.h"
#include "coll/schedule.h"

namespace weft::coll {

// A rank's place in a layout.
struct Seat {
  Seat(const Comm &comm, Layout::Order order)
      : layout(Layout::of(comm.group, order)), me(layout->position_of(comm.rank)),
        node(layout->node_around(me)) {}

  std::shared_ptr<const Layout> layout;
  int me;
  Range node;
};

class State {
public:
  explicit State(Comm &comm)
      : comm(comm), by_process(comm, Layout::Order::ByProcess), schedule(comm),
        is_in_one_process(!comm.is_inter() && by_process.layout->node_count() == 1) {}

  WEFT_INLINE static State &of(Comm &comm) {
    if (comm.collectives == nullptr) [[unlikely]]
      comm.collectives = std::make_shared<State>(comm);
    return *static_cast<State *>(comm.collectives.get());
  }

  // Gives a collective its place in the order. A persistent one keeps its tag, so it has a range
  // of its own; and the two groups of an intercommunicator count their local ones apart.
  int next_tag(Form form, bool local_group_only) {
    const bool apart = local_group_only && comm.is_inter();
    const bool persistent = form == Form::Persistent;
    const int series = (persistent ? 2 : 0) + (apart ? 1 : 0);
    return static_cast<int>((made_[series]++ << 3 | series << 1) & INT_MAX);
  }

  const Seat &by_rank() {
    if (!by_rank_)
      by_rank_.emplace(comm, Layout::Order::ByRank);
    return *by_rank_;
  }
  const Seat &seat_for(const Reduction &reduction) {
    return reduction.commutes() ? by_process : by_rank();
  }

  // All ranks of the node must come to use it.
  WEFT_INLINE BoardUser &board() {
    if (board_ == nullptr) [[unlikely]]
      board_ = std::make_unique<BoardUser>(comm, *by_process.layout, by_process.me);
    return *board_;
  }

  Comm &comm;
  const Seat by_process;
  Schedule schedule; // of the blocking collective under way
  const bool is_in_one_process;
  bool in_blocking_call = false;

private:
  std::array<std::uint32_t, 4> made_{};
  std::optional<Seat> by_rank_;
  std::unique_ptr<BoardUser> board_;
};

} // namespace weft::coll
