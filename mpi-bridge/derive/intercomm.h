// Making and merging intercommunicators.
#pragma once

#include "derive/child.h"
#include "derive/swap.h"

#include <functional>

namespace weft {

// Collective over both groups. Only the leader calls `find_remote_leader`; if that throws, its
// whole group fails.
CommRef connect_groups(Comm &local, int leader,
                       const std::function<Partners()> &find_remote_leader);

CommRef merge(Comm &intercomm, bool high);

// True in exactly one of the two groups.
bool comes_first(const Comm &intercomm);
GroupRef both_groups(const Comm &intercomm, bool local_first);

} // namespace weft
