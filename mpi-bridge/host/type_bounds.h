// The size and the bounds of a datatype, worked out without MPICH.
#pragma once

#include "host/datatypes.h"

namespace weft::host {

// Fills them in from the combiner, the arguments and the parts. False unless the case is a plain
// one, in which they are sure to be MPICH's.
bool compute_bounds(TypeDefinition &type);

} // namespace weft::host
