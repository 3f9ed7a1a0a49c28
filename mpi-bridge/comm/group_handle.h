// Handles of groups of thread ranks. Any thread may use any of them, also outside regions.
#pragma once

#include "comm/group.h"

#include <mpi.h>

namespace weft {

class Session;

// A new handle, or MPI_GROUP_EMPTY for an empty group.
MPI_Group publish_group(GroupRef group, std::shared_ptr<Session> session = nullptr);

// Takes MPI_GROUP_EMPTY too. Throws MPI_ERR_GROUP for a null or freed handle, or for a group of
// processes.
GroupRef group_of(MPI_Group handle);

// The one that the group stems from. Null if there is none, and for any handle but a live one.
std::shared_ptr<Session> session_of(MPI_Group handle);

void retire_group(MPI_Group handle);

} // namespace weft
