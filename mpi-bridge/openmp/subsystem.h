// Connects the bridge to OpenMP when MPI starts.
#pragma once

#include "runtime/runtime.h"

namespace weft {

Subsystem &openmp_subsystem();

} // namespace weft
