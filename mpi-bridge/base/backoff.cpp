#include "base/backoff.h"

#include "base/clock.h"

#include <algorithm>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft {
namespace {

// A yield that lasts longer than this has let another thread run.
Nanoseconds measure_lone_yield() {
  Nanoseconds quickest_call = second;
  for (int sample = 0; sample < 16; ++sample) {
    const Nanoseconds start = now();
    syscall(SYS_getppid);
    quickest_call = std::min(quickest_call, now() - start);
  }
  return microsecond + 4 * quickest_call;
}

} // namespace

void yield_core() {
  static const Nanoseconds lone_yield = measure_lone_yield();
  const Nanoseconds start = now();
  sched_yield();
  spin_limit = now() - start > lone_yield ? std::max(spin_limit / 8, shortest_spin)
                                          : std::min(spin_limit * 2, longest_spin);
}

} // namespace weft
