// What an origin knows about the targets of a window. The ranks of a process share one table, which
// does not change once the window exists.
#pragma once

#include "rma/lock_kinds.h"
#include "rma/window_lock.h"

#include <array>
#include <memory>
#include <mpi.h>
#include <vector>

namespace weft::rma {

class Exposure;

// What the origins of a node share about one rank of a window. It starts as all zero.
struct SharedState {
  // How accumulates on the rank's memory are made atomic; see atomics.h.
  enum class Atomics : std::uint8_t { Instructions, Changing, Locks };
  struct alignas(cache_line) LineLock : SpinLock {};

  alignas(2 * cache_line) WindowLock lock;
  alignas(cache_line) LockKinds lock_kinds; // that of the node's first rank serves all
  alignas(2 * cache_line) std::atomic<Atomics> atomics;
  // A thread of the rank holds one while it uses an atomic instruction on any target.
  alignas(2 * cache_line) std::array<LineLock, 16> in_instruction;
  // In an epoch of MPI_Win_post: how many origins of the node have yet to complete it, and a bit
  // for each of them by its node_index. Origins beyond these bits use messages.
  alignas(2 * cache_line) std::atomic<std::int64_t> open_origins;
  std::array<std::atomic<std::uint64_t>, 15> posted_to;
  alignas(2 * cache_line) std::array<LineLock, 16> granule_locks;
};

// Whole cache lines, since all ranks read them and the heap has one rank's data next door.
struct alignas(cache_line) Target {
  bool is_on_node() const { return shared != nullptr; }

  std::byte *base; // null unless it is mapped, so that addresses in messages are offsets
  MPI_Aint size;
  MPI_Aint displacement_unit;
  SharedState *shared;
  Exposure *exposure;    // in its own process
  std::byte *base_there; // for cross-memory attach; null if that does not reach it
  int rank;
  int process;
  int node_index; // its place in ranks_on_node
  bool is_mapped; // whether origins here load and store its memory themselves
};

struct alignas(2 * cache_line) TargetTable {
  LockKinds &lock_kinds() const { return targets[ranks_on_node.front()].shared->lock_kinds; }

  std::vector<Target> targets;
  std::vector<int> ranks_on_node; // ascending
  std::shared_ptr<std::byte> mapping;
};

} // namespace weft::rma
