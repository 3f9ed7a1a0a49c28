// The host's part of a rank. Ranks live until the process ends.

#pragma once

#include "host/ending.h"
#include "host/mpi_lifecycle.h"
#include "host/threads.h"
#include "loader/interface.h"

#include <deque>

namespace weft::ranks {

struct Rank {
  Seat seat{};
  std::atomic<Program *> program = nullptr; // once it has joined
  std::atomic<void *> in_bridge = nullptr;
  Threads threads;
  MpiLifecycle mpi;
  Ending ending;
};

// Set before any other code of the host runs.
inline const Origin *origin;

// Filled before the first rank starts.
inline std::deque<Rank> &local_ranks() {
  static auto *ranks = new std::deque<Rank>;
  return *ranks;
}

inline ThreadHeader &header_at(void *thread_pointer) {
  return reinterpret_cast<ThreadBlock *>(static_cast<char *>(thread_pointer) -
                                         origin->window_offset)
      ->header;
}

// The rank whose code the calling thread runs. Null on the host's own threads.
inline Rank *current_rank() {
  const Program *program = header_at(thread_pointer()).program;
  return program ? program->rank : nullptr;
}

} // namespace weft::ranks
