// The values of the info key mpi_memory_alloc_kinds.
#pragma once

#include "comm/comm.h"

namespace weft {

inline constexpr const char *memory_kinds_key = "mpi_memory_alloc_kinds";

// Those that are always supported, and then those of the host's memory that `info` asks for. If it
// does not have the key, the launcher's request counts.
std::string supported_memory_kinds(MPI_Info info);

// Those of its session, or else of the job.
std::string memory_kinds_of(const Comm &comm);

} // namespace weft
