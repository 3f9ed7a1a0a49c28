// Handles of groups of thread ranks. Any thread may use any of them, also outside regions.
#pragma once

#include "comm/group.h"

#include <mpi.h>

namespace weft {

// A new handle, or MPI_GROUP_EMPTY for an empty group.
MPI_Group publish_group(GroupRef group);

// Takes MPI_GROUP_EMPTY too. Throws MPI_ERR_GROUP for a null or freed handle, or for a group of
// processes.
GroupRef group_of(MPI_Group handle);

void retire_group(MPI_Group handle);

} // namespace weft
