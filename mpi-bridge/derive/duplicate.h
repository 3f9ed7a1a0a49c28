// Duplicates of communicators. All of this is collective over the original.
#pragma once

#include "comm/comm.h"

namespace weft {

// For Weft's own use: the same ranks under a new context, with no handle, attributes or topology.
std::shared_ptr<Comm> private_duplicate(Comm &comm);

} // namespace weft
