// Starts and stops the checks and the reports.
#pragma once

#include "runtime/runtime.h"

namespace weft {

Subsystem &diagnostics_subsystem();

} // namespace weft
