// Communicators that a region without the clause makes at a thread's first call.
#pragma once

#include "runtime/parent.h"

#include <kmp_hooks.h>

namespace weft {

// ompx_mpi_comm and ompx_mpi_comm_from.
MPI_Comm team_comm();
MPI_Comm team_comm_over(MPI_Comm handle);

// See TeamJoiner in comm/lookup.h.
Comm *enter_team_by_handle(MPI_Comm team_handle);

// Makes an entered member the calling task's rank, above the one that its seat holds.
void take_seat(Member &member, const kmp_hooks_position_t &position);

} // namespace weft
