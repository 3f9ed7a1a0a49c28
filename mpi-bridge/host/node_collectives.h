// MPICH's shared-memory collectives, for calls on process-level communicators.
//
// MPICH turns them off at MPI_THREAD_MULTIPLE, the level that Weft asks for, and small collectives
// then take several times as long. A tuning file keeps them on for a program that asks for less.
// They never yield, so they stay off where processes share CPUs.
#pragma once

#include "host/mpich_settings.h"

#include <mpi.h>

namespace weft {

// Spans MPICH's initialization.
class NodeCollectives {
public:
  explicit NodeCollectives(int required_level);
  ~NodeCollectives();
  NodeCollectives(const NodeCollectives &) = delete;
  NodeCollectives &operator=(const NodeCollectives &) = delete;

  // Collective over the node's processes, which must all choose the same algorithms.
  void agree(MPI_Comm node) const;

private:
  int tuning_file_ = -1;
  std::optional<TemporaryVariable> tuning_variable_;
};

} // namespace weft
