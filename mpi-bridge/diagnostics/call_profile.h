// For WEFT_STATS=1: the time in each MPI function, by the place that calls it.
#pragma once

#include "base/counters.h"

#include <string>
#include <vector>

namespace weft {

// Spans an MPI call.
class CallTimer {
public:
  WEFT_INLINE explicit CallTimer(const char *call)
      : call_(call), start_(current_counters != nullptr ? now() : 0) {}
  WEFT_INLINE ~CallTimer() {
    if (start_ != 0) [[unlikely]]
      record(call_, start_);
  }
  CallTimer(const CallTimer &) = delete;
  CallTimer &operator=(const CallTimer &) = delete;

private:
  WEFT_COLD static void record(const char *call, Nanoseconds start);

  const char *call_;
  Nanoseconds start_;
};

struct CallCost {
  std::string call;
  std::string place; // empty if it is not known
  Nanoseconds time;
  std::uint64_t calls;
};

// Of all threads of the process. A call and place may come more than once.
std::vector<CallCost> call_costs();

} // namespace weft
