// How long something took the last few times, for each place in the program. Places that fall on
// one entry forget each other. Any thread may call anything; a race loses a sample at worst.
#pragma once

#include "base/clock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <optional>

namespace weft {

using CodePlace = std::uintptr_t;

inline CodePlace code_place(const void *address) { return reinterpret_cast<CodePlace>(address); }

template <std::size_t depth> class History {
public:
  // The longest of the last `depth` times.
  std::optional<Nanoseconds> longest_at(CodePlace place) const {
    const Entry &entry = entries_[index_of(place)];
    if (entry.place.load(relaxed) != place)
      return std::nullopt;
    Nanoseconds longest = 0;
    for (const auto &time : entry.times)
      longest = std::max(longest, time.load(relaxed));
    return longest;
  }

  void record(CodePlace place, Nanoseconds time) {
    Entry &entry = entries_[index_of(place)];
    const bool is_known = entry.place.load(relaxed) == place;
    entry.place.store(place, relaxed);
    for (std::size_t age = depth - 1; age > 0; --age)
      entry.times[age].store(is_known ? entry.times[age - 1].load(relaxed) : 0, relaxed);
    entry.times[0].store(time, relaxed);
  }

private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  static constexpr int index_bits = 8;

  struct Entry {
    std::atomic<CodePlace> place = 0;
    std::array<std::atomic<Nanoseconds>, depth> times{};
  };

  // Fibonacci hashing.
  static std::size_t index_of(CodePlace place) {
    return place * std::uint64_t{0x9e3779b97f4a7c15} >> (64 - index_bits);
  }

  std::array<Entry, 1U << index_bits> entries_;
};

} // namespace weft
