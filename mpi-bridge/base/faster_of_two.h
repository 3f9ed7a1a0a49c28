// Chooses between two ways of moving bytes by timing them as they are used. Which is faster depends
// on how far apart two cores are, and that changes whenever a thread or a virtual CPU migrates.
// Any thread may call anything; a race loses a sample at most.
#pragma once

#include "base/clock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace weft {

class FasterOfTwo {
public:
  struct Turn {
    bool takes_second;
    bool is_timed; // the caller then reports how long it took
  };

  Turn next() {
    State state = state_.load(std::memory_order_relaxed);
    const bool second_leads = state.cost[1] < state.cost[0];
    const bool tries_other = ++state.turns % turns_between_trials(state) == 0;
    state.is_warm |= state.turns == 16;
    state_.store(state, std::memory_order_relaxed);
    return {second_leads != tries_other, tries_other || !state.is_warm || state.turns % 8 == 1};
  }

  void report(bool second, Nanoseconds time, std::size_t bytes) {
    State state = state_.load(std::memory_order_relaxed);
    std::uint16_t &cost = state.cost[second ? 1 : 0];
    // An interrupt can only make a sample slower, so the estimate falls at once and rises slowly.
    const Nanoseconds highest = cost != 0 ? std::min(cost + cost / 4 + 1, UINT16_MAX) : UINT16_MAX;
    cost = std::clamp<Nanoseconds>(time * 8192 / static_cast<Nanoseconds>(bytes), 1, highest);
    state_.store(state, std::memory_order_relaxed);
  }

private:
  struct alignas(8) State {
    std::array<std::uint16_t, 2> cost; // nanoseconds for 8 KiB; 0 until it is known
    std::uint16_t turns;
    bool is_warm; // the first samples suffer from page faults
  };

  // Trials take about 1% of the time. A power of two, so that two ranks that exchange messages
  // have theirs at the same time.
  static unsigned turns_between_trials(const State &state) {
    if (!state.is_warm)
      return 2;
    const auto [faster, slower] = std::minmax(state.cost[0], state.cost[1]);
    return std::bit_ceil<unsigned>(std::clamp(64 * (slower - faster) / (faster + 1), 32, 256));
  }

  std::atomic<State> state_{};
};

} // namespace weft
