// Spans a sleep that only the clock is sure to end. Hundreds of threads that each woke often would
// leave no time to the one that they wait for, so naps grow with the number of nappers on each CPU.
#pragma once

#include "base/clock.h"
#include "base/machine.h"

#include <algorithm>
#include <atomic>

namespace weft {

class Nap {
public:
  explicit Nap(Nanoseconds wanted) : length(std::max(wanted, least_among(++nappers_))) {}
  ~Nap() { --nappers_; }
  Nap(const Nap &) = delete;
  Nap &operator=(const Nap &) = delete;

  const Nanoseconds length;

private:
  static Nanoseconds least_among(int nappers) {
    constexpr int harmless_on_cpu = 16;
    if (nappers <= harmless_on_cpu)
      return 0;
    static const int cpus = usable_cpu_count();
    return (nappers / cpus - harmless_on_cpu) * 200 * microsecond;
  }

  static inline constinit std::atomic<int> nappers_ = 0;
};

} // namespace weft
