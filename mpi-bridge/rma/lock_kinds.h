// Lets MPI_Win_lock_all do without locks on a window where nobody locks exclusively.
//
// Each node has one of these for a window, and any of its threads may call anything. Before its
// first lock of either kind, a node announces that kind to the node of rank 0. If MPI_Win_lock_all
// comes second, it learns there that it must take every lock. If an exclusive lock comes second, it
// tells all nodes, and waits for their epochs without locks to end. All zero is the start.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::rma {

class LockKinds {
public:
  using Set = std::uint32_t;
  static constexpr Set all = 1, exclusive = 2;
  // No node can have an epoch without locks any more.
  static constexpr Set all_take_locks = 4;

  bool has_any(Set kinds) const { return (word_.load() & kinds) != 0; }
  // Returns the kinds from before.
  Set add(Set kinds) { return word_.fetch_or(kinds) % one_epoch; }

  // False if the epoch must take locks.
  bool try_open_epoch() {
    for (Set word = word_.load(); (word & exclusive) == 0;)
      if (word_.compare_exchange_weak(word, word + one_epoch))
        return true;
    return false;
  }
  void close_epoch() { word_.fetch_sub(one_epoch); }
  // Whether the announcement of `kind` may be answered.
  bool is_ready_for(Set kind) const { return kind == all || word_.load() < one_epoch; }

private:
  static constexpr Set one_epoch = 8;

  std::atomic<Set> word_;
};

} // namespace weft::rma
