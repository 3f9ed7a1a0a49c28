#include "base/causal_clock.h"

#include <fstream>
#include <string>

namespace weft {

// Linux keeps time by the time-stamp counter only while it finds it equal on all cores.
CausalClock::CausalClock() {
  std::string source;
  std::ifstream("/sys/devices/system/clocksource/clocksource0/current_clocksource") >> source;
  has_common_tsc_ = source == "tsc";
}

// Some timers tick less often than two threads can take turns.
std::uint64_t CausalClock::read_next_tick() {
  const Nanoseconds first = now();
  Nanoseconds next = now();
  while (next == first)
    next = now();
  return next;
}

} // namespace weft
