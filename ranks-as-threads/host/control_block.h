// Keeps the host's libraries working under a rank's thread pointer.

#pragma once

#include "loader/interface.h"

namespace weft::ranks {

// Before the host loads anything with dlopen.
void prepare_control_blocks(Host &host);

} // namespace weft::ranks
