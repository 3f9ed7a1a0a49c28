// What an origin knows about a target. The ranks of a process share one table of these.
#pragma once

#include "rma/exposure.h"

namespace weft::rma {

struct Target {
  // Whether origins here load and store its memory themselves.
  bool is_mapped() const { return granule_locks != nullptr; }

  std::byte *base; // in this process if it is mapped, else in its own
  MPI_Aint size;
  MPI_Aint displacement_unit;
  GranuleLocks *granule_locks;
  Exposure *exposure; // in its own process
  int rank;
  int link; // numbers the other processes from 0; negative for this one
};

} // namespace weft::rma
