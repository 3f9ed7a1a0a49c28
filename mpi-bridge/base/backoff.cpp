#include "base/backoff.h"

#include "base/nap.h"

#include <algorithm>
#include <sched.h>
#include <sys/syscall.h>
#include <thread>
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

Nanoseconds yield_core() {
  static const Nanoseconds lone_yield = measure_lone_yield();
  const Nanoseconds start = now();
  sched_yield();
  const Nanoseconds away = now() - start;
  spin_limit = away > lone_yield ? std::max(spin_limit / 8, shortest_spin)
                                 : std::min(spin_limit * 2, longest_spin);
  return away > lone_yield ? away : 0;
}

void YieldPause::begin(Nanoseconds start, Nanoseconds away) {
  streak = start - end < report_interval ? std::min(streak + 1, 4) : 1;
  end = start + away + std::min(away / 16 << 2 * streak, report_interval);
}

void Backoff::give_way() {
  if (first_yield_ == 0)
    first_yield_ = now();
  if (now() - first_yield_ < longest_nap)
    yield_core();
  else
    std::this_thread::sleep_for(std::chrono::nanoseconds(Nap(shortest_nap).length));
}

} // namespace weft
