// Which pairs of channels get a direct connection. Any thread may call anything.
//
// The first half of the budget goes to whoever asks, which is all that a small job needs. After
// that a remote channel must have been sent some packets lately, and twice as many with each
// further sixteenth of the rest. So an exchange among all ranks cannot use up what the busiest
// pairs need. When one that is in use is turned away, idle connections are closed to make room.
#pragma once

#include "base/rota.h"
#include "net/transport.h"

#include <atomic>

namespace weft::net {

class ConnectionBudget {
public:
  explicit ConnectionBudget(const Backend::Limits &limits)
      : size_(limits.direct_connections), idle_time_(limits.idle_time),
        may_close_(limits.may_close) {}

  // `packets` have lately taken the trunk to that channel.
  bool admit(std::uint32_t packets) {
    for (int used = used_.load(std::memory_order_relaxed); is_earned(used, packets);)
      if (used_.compare_exchange_weak(used, used + 1, std::memory_order_relaxed))
        return true;
    if (packets >= fewest_packets)
      searches_wanted_.store(2, std::memory_order_relaxed);
    return false;
  }
  void give_back() { used_.fetch_sub(1, std::memory_order_relaxed); }

  // It takes two searches to find that a connection has been idle between them.
  bool wants_search() const { return searches_wanted_.load(std::memory_order_relaxed) > 0; }
  // True if the caller is to have all channels close their idle connections now.
  bool begin_search(Nanoseconds time) {
    if (!wants_search() || !search_.claim(time, idle_time_))
      return false;
    searches_wanted_.fetch_sub(1, std::memory_order_relaxed);
    return may_close();
  }
  bool may_close() const { return may_close_(); }

private:
  static constexpr std::uint32_t fewest_packets = 8;

  bool is_earned(int used, std::uint32_t packets) const {
    const int free = size_ / 2;
    return used < free ||
           (used < size_ && packets >= fewest_packets << 16 * (used - free) / (size_ - free));
  }

  const int size_;
  const Nanoseconds idle_time_;
  bool (*const may_close_)();
  std::atomic<int> used_ = 0;
  std::atomic<int> searches_wanted_ = 0;
  Rota search_;
};

} // namespace weft::net
