// Passes each signal to the handler of the rank that it concerns.

#pragma once

#include "loader/interface.h"

namespace weft::ranks {

// Inside the team, so that the bridge's handlers of crashes come after the ranks'.
void prepare_signals(Host &host);

} // namespace weft::ranks
