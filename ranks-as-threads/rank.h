// What a process would have to itself. Ranks live until the process ends.

#pragma once

#include "ending.h"
#include "image.h"
#include "input.h"
#include "libc_state.h"
#include "mpi_lifecycle.h"
#include "options.h"
#include "output.h"

#include <deque>

namespace weft::ranks {

struct Rank {
  Rank(const Executable &executable, int index) : image(executable, index) {}

  Image image;
  int world_rank = -1;
  std::vector<std::string> arguments;
  std::vector<char *> argv;
  MpiLifecycle mpi;
  Ending ending;
  Input input;
  Output output;
  LibcState libc;
  Options options;
};

// The rank that the calling thread works for. Null in Weft's and MPICH's own threads, outside the
// team, and in a forked child.
inline constinit thread_local Rank *current_rank __attribute__((tls_model("initial-exec"))) =
    nullptr;

// Filled before the first rank starts.
inline std::deque<Rank> &local_ranks() {
  static auto *ranks = new std::deque<Rank>;
  return *ranks;
}

} // namespace weft::ranks
