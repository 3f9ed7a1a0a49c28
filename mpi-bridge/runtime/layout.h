// Finds the layout of a region, from the cache or by asking the parent's other ranks.
#pragma once

#include "runtime/parent.h"

namespace weft {

// Collective over the claimed parent, unless it has one rank or `uniform` has been checked for this
// size before; a layout seen before then costs no allocation and no message.
Layout &agree_on_layout(Parent &parent, int team_size, bool uniform);

} // namespace weft
