// Orders the events of different threads without a shared cache line.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

namespace weft {

class CausalClock {
public:
  // Looks at the machine. Any thread may then read.
  CausalClock();

  // If one reading happens before another, in any thread of the process, the second is greater.
  WEFT_INLINE std::uint64_t read() const {
#ifdef __x86_64__
    if (has_common_tsc_) [[likely]] {
      // Without the fence, the counter could be read before the load that orders this thread after
      // another.
      __builtin_ia32_lfence();
      return __builtin_ia32_rdtsc();
    }
#endif
    return read_next_tick();
  }

private:
  static std::uint64_t read_next_tick();

  bool has_common_tsc_;
};

} // namespace weft
