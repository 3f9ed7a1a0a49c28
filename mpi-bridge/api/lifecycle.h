// What the calls that can start MPI have in common.
#pragma once

#include "runtime/runtime.h"

namespace weft::api {

// The runtime, once it knows the layers above it.
Runtime &composed_runtime();

} // namespace weft::api
