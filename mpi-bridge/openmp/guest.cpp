#include "openmp/guest.h"

#include <deque>
#include <unistd.h>

namespace weft {

Guest &Guest::in(void **slot) {
  static std::mutex making;
  static auto &guests = *new std::deque<Guest>;
  // Orders the uses of a worker that passes from one rank's team to another's.
  const std::atomic_ref guest(*slot);
  if (guest.load() == nullptr) {
    const std::lock_guard guard(making);
    guest.store(&guests.emplace_back());
  }
  return *static_cast<Guest *>(guest.load());
}

// A refusal, as after a change of the cpuset, leaves the guest where it is, which costs only speed.
void Guest::move_to(const cpu_set_t &cpus) {
  const std::lock_guard guard(mutex_);
  if (CPU_EQUAL(&cpus_, &cpus))
    return;
  cpus_ = cpus;
  if (thread_ != 0)
    sched_setaffinity(thread_, sizeof cpus_, &cpus_);
}

void Guest::enter() {
  if (thread_ != 0) // only this thread writes it
    return;
  const std::lock_guard guard(mutex_);
  thread_ = gettid();
  sched_setaffinity(0, sizeof cpus_, &cpus_);
}

void Guest::dismiss() {
  const std::lock_guard guard(mutex_);
  CPU_ZERO(&cpus_);
  borrower = nullptr;
}

} // namespace weft
