// The sampler tells a thread that spins from one that computes.
// RUN: %unitxx -O2 %s -o %t
// RUN: %run %t
// UNSUPPORTED: sanitize-address, sanitize-undefined, sanitize-thread

#include "expect.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "base/error.cpp"
#include "base/interrupted.cpp"
#include "openmp/sampler.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include <memory>
#include <thread>

namespace {

using namespace weft;

std::atomic<bool> is_over;

void spin_on_load() {
  while (!is_over.load(std::memory_order_relaxed)) {
  }
}

// Its state never repeats.
void spin_with_pause() {
  for (volatile long polls = 0; !is_over; polls = polls + 1)
    cpu_relax();
}

void compute() {
  for (volatile long sum = 0; !is_over.load(std::memory_order_relaxed);)
    sum = sum + 1;
}

// The study lasts for so much of the thread's own CPU time.
bool passes_for_spinning(void (*work)(), Nanoseconds study) {
  // On the stack, it would be a part of the state that it samples.
  const auto owned = std::make_unique<Sampler>();
  Sampler &sampler = *owned;
  sampler.aim_at_caller();
  is_over = false;
  std::thread watcher([&, end = sampler.cpu_time() + study] {
    sampler.set_mode(Sampler::Mode::Studying);
    while (!sampler.knows_spin() && sampler.cpu_time() < end)
      usleep(1000);
    sampler.set_mode(Sampler::Mode::Off);
    is_over = true;
  });
  work();
  watcher.join();
  return sampler.has_spun();
}

} // namespace

int main() {
#ifdef __x86_64__
  EXPECT(passes_for_spinning(spin_on_load, 5 * second) ==
         spares_system_calls());
  EXPECT(passes_for_spinning(spin_with_pause, 5 * second) ==
         spares_system_calls());
  EXPECT(!passes_for_spinning(compute, 100 * millisecond));
#endif
}
