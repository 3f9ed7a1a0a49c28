// Ranks that disagree on a size must get an error, and not hang in different algorithms. These are
// the ways in which they turn to the algorithm for long data together, or not at all. Short data
// pays nothing for it, except where the sizes are compared.
#pragma once

#include "coll/patterns.h"

namespace weft::coll {

void plan_with_handshake(const Plan &plan);

// Names the steps of the chosen algorithm for the plan's size.
WEFT_INLINE void plan_by_size(const Plan &plan) {
  const Handshake handshake = plan.choice.handshake;
  if (handshake == Handshake::FollowRoot ||
      (handshake <= Handshake::EmptyRun && !plan.choice.is_long(plan.bytes)))
    plan.choice.algorithm(plan);
  else
    plan_with_handshake(plan);
}

// All ranks fail unless all pass the same value. `what` names it in the error.
void compare_among_all(const Plan &plan, std::uint64_t value, const char *what);

// Passes the root's size down the tree, then starts the long algorithm with it.
void announce_long_data(const Plan &plan);

// For an algorithm whose data comes down the tree. Receives the parent's message into `incoming`,
// and calls `pass_on()`; but if the root has long data, turns to the algorithm for that.
template <class PassOn>
WEFT_INLINE void follow_root(const Plan &plan, const Tree &tree, const Buffer &incoming,
                             PassOn pass_on) {
  const int parent = tree.parent;
  if (tree.has_parent()) {
    plan.receive(parent, incoming, Length::ExactOrSignal);
    plan.wait();
  }
  plan.schedule.then([=] {
    if (parent != Tree::none ? plan.has_signal_from(parent) : plan.choice.is_long(plan.bytes))
      announce_long_data(plan);
    else
      pass_on();
  });
}

} // namespace weft::coll
