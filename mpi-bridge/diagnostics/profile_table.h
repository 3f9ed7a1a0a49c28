// The screen that WEFT_STATS=1 prints.
#pragma once

#include "diagnostics/call_profile.h"

namespace weft {

struct RankTime {
  int rank;
  Nanoseconds computing;
  Nanoseconds waiting;
  Nanoseconds lending;
};

// Collective. Process 0 gets the text for all.
std::string gather_profile(const std::vector<RankTime> &ranks);

} // namespace weft
