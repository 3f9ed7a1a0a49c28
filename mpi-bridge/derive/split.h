// Parts of a communicator, made with all of its ranks. Intercommunicators give intercommunicators.
#pragma once

#include "derive/child.h"

#include <cstdint>

namespace weft {

using Color = std::int64_t;
inline constexpr Color no_color = -1;

CommRef split(Comm &comm, Color color, int key);

// MPI_Comm_create. On an intracommunicator the ranks may pass disjoint groups.
CommRef split_by_group(Comm &comm, const Group &group);

// Throws MPI_ERR_GROUP unless the communicator's local group has all members.
void check_subgroup(const Comm &comm, const Group &group);

} // namespace weft
