// What the user has promised about a communicator through info keys.
#pragma once

#include <mpi.h>
#include <string>

namespace weft {

struct Hints {
  // Those that `info` does not mention stay.
  Hints updated(MPI_Info info) const;
  // The user frees it.
  MPI_Info to_info(const std::string &memory_kinds) const;

  bool allow_overtaking = false;
  bool no_any_source = false;
  bool no_any_tag = false;
  bool exact_length = false;
  bool strict_persistent_ordering = false;
};

} // namespace weft
