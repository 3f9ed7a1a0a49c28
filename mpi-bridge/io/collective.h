// Collective reads and writes. Small pieces of many ranks are merged into large system calls.
//
// The file is cut into stripes, which are dealt to aggregating ranks. An aggregator copies straight
// from or to the buffers of its process's ranks. Only those of other processes send it messages.
#pragma once

#include "io/access.h"
#include "io/agreement.h"

namespace weft::io {

// `access` is null if making it has failed, which the agreement knows. Returns the bytes moved.
std::size_t perform_together(Comm &comm, Agreement &agreement, Access *access);

} // namespace weft::io
