// What the processes tell each other at the end of a job, for WEFT_STATS and WEFT_TRACE. All take
// part whatever their settings, since those may differ.
#pragma once

#include "base/clock.h"

#include <span>
#include <vector>

namespace weft {

struct ProcessSummary {
  bool traces = false;
  bool profiles = false;
  Nanoseconds started = 0; // on the calendar clock

  // Zero without WEFT_STATS. A rank is busy while its core computes or works for another.
  int ranks = 0;
  Nanoseconds busy = 0;
  Nanoseconds longest_busy = 0;
  Nanoseconds waiting = 0;
  Nanoseconds elapsed = 0;
  Nanoseconds any_busy = 0;
  Nanoseconds avoidable = 0; // of `any_busy`, if waiting ranks had shared all the work
};

// Collective.
std::vector<ProcessSummary> exchange_summaries(const ProcessSummary &own);

struct LoadBalance {
  double balance = 1;    // the mean busy time over the longest
  double efficiency = 1; // the share of the ranks' time that they were busy
  double lending_gain = 1;
};
LoadBalance load_balance_of(std::span<const ProcessSummary> processes);

} // namespace weft
