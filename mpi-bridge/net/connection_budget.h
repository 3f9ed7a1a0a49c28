// Which pairs of channels get a direct connection. Any thread may call anything.
//
// A connection lasts, so it must be earned. The first half of the budget goes to whoever asks,
// which is all that a small job needs. After that a remote channel must have been sent some packets
// lately, and twice as many with each further sixteenth of the rest. So an exchange among all ranks
// cannot use up what the busiest remote channels will need later.
#pragma once

#include <atomic>
#include <cstdint>

namespace weft::net {

class ConnectionBudget {
public:
  explicit ConnectionBudget(int size) : size_(size) {}

  // `packets` have lately taken the trunk to that remote channel.
  bool admit(std::uint32_t packets) {
    for (int used = used_.load(std::memory_order_relaxed); is_earned(used, packets);)
      if (used_.compare_exchange_weak(used, used + 1, std::memory_order_relaxed))
        return true;
    return false;
  }
  // For a connection that the other side has refused.
  void give_back() { used_.fetch_sub(1, std::memory_order_relaxed); }

private:
  bool is_earned(int used, std::uint32_t packets) const {
    const int free = size_ / 2;
    return used < free || (used < size_ && packets >= 8U << 16 * (used - free) / (size_ - free));
  }

  const int size_;
  std::atomic<int> used_ = 0;
};

} // namespace weft::net
