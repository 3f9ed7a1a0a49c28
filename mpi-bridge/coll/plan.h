// What an algorithm works from.
#pragma once

#include "coll/call.h"
#include "coll/position.h"
#include "coll/schedule.h"

namespace weft::coll {

struct Choice;

// All that it refers to lives as long as the collective, so a stored step may keep a copy.
struct Plan {
  Schedule &schedule;
  const Position &at;
  const Call &call;
  const Choice &choice;
  std::size_t bytes; // the size by which the algorithm is chosen

  const Comm &comm() const { return schedule.comm; }
  const Hierarchy &hierarchy() const { return at.hierarchy; }
  // As a position.
  int root() const { return at.hierarchy.position_of(call.root); }
  // Over all ranks.
  WEFT_INLINE Tree tree(int root) const { return at.tree(at.hierarchy.whole(), root); }

  WEFT_INLINE void send(int position, const Buffer &buffer) const {
    schedule.send({at.hierarchy.rank_at(position)}, buffer);
  }
  WEFT_INLINE void receive(int position, const Buffer &buffer,
                           Length length = Length::Exact) const {
    schedule.receive({at.hierarchy.rank_at(position)}, buffer, length);
  }
  WEFT_INLINE void wait() const { schedule.wait(); }
  WEFT_INLINE Board *board() const { return schedule.board(); }
  // The ranks compare their kind of call and `size`, in a round on the board that moves no data.
  WEFT_INLINE void meet_on_board(std::size_t size) const {
    schedule.round(agenda_of(call.kind, size), [this](Agenda agenda) { board()->meet(agenda); });
  }
  bool has_signal_from(int position) const {
    return schedule.has_signal_from(at.hierarchy.rank_at(position));
  }
};

// Names one rank's steps. Who talks to whom must not depend on the size of the data, unless a
// handshake has shown that the ranks agree on it: else ranks that disagree would hang.
using Algorithm = void (*)(const Plan &);

// How the ranks make sure that all of them turn to the algorithm for long data.
enum class Handshake : std::uint8_t {
  InAlgorithm,  // it begins with a step at which the short algorithm fails
  EmptyRun,     // the short algorithm's messages go empty, which fails on all ranks or on none
  CompareSizes, // an allreduce before either algorithm
  AskRoot,      // empty messages go up the tree, and the root's consent comes down
  FollowRoot,   // the root's size decides; the short algorithm calls follow_root()
};

struct Choice {
  // A size of 0 counts as long, since an empty message is a signal.
  bool is_long(std::size_t bytes) const {
    return for_long_data != nullptr && (bytes >= long_from || bytes == 0);
  }

  Algorithm algorithm;
  Algorithm for_long_data = nullptr;
  std::size_t long_from = 0;
  Handshake handshake = Handshake::CompareSizes;
  Algorithm empty_run = nullptr;
};

inline bool spans_two_groups(const Comm &comm, const Call &call) {
  return comm.is_inter() && !call.local_group_only;
}

} // namespace weft::coll
