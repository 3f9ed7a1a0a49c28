// Finds the layout of a region, from the cache or by asking the parent's other ranks.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Collective over the claimed parent, unless it has one rank or `uniform` has been checked for this
// size before; a layout seen before then costs no allocation and no message. Otherwise such a
// layout costs one allreduce of a word.
Layout &agree_on_layout(Parent &parent, int team_size, bool uniform);

// Makes a rank's communicator of the layout. The rank's own thread does so at its first entry, so
// that the memory lies near it.
WEFT_COLD Comm &join_layout(Member &member, Layout &layout);

} // namespace weft
