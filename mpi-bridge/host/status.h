// The hidden part of MPI_Status.
#pragma once

#include "base/compiler.h"

#include <mpi.h>

namespace weft {

// MPICH keeps the byte count and the cancelled flag in two fields. Leaves MPI_ERROR as it is.
WEFT_INLINE void set_status(MPI_Status *status, int source, int tag, std::uint64_t bytes,
                            bool cancelled = false) {
  if (status == MPI_STATUS_IGNORE)
    return;
  status->MPI_SOURCE = source;
  status->MPI_TAG = tag;
  status->count_lo = static_cast<int>(bytes);
  status->count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1 | (cancelled ? 1 : 0));
}

// All that MPICH writes for a send.
WEFT_INLINE void set_cancelled(MPI_Status *status, bool cancelled) {
  if (status != MPI_STATUS_IGNORE)
    status->count_hi_and_cancelled = (status->count_hi_and_cancelled & ~1) | (cancelled ? 1 : 0);
}

inline std::uint64_t bytes_in(const MPI_Status &status) {
  return static_cast<std::uint64_t>(static_cast<unsigned>(status.count_hi_and_cancelled)) >>
             1 << 32 |
         static_cast<unsigned>(status.count_lo);
}

} // namespace weft
