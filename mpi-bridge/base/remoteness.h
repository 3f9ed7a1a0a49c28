// Tells from a few timed loads where another thread's data is now. It decides between reading that
// data in place and having its owner send it.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"

namespace weft {

enum class Remoteness : std::uint8_t {
  AtHand,    // in a cache that this core reads from
  OtherCore, // changed in the cache of a core nearby
  OtherDie,  // or in memory
};

// The owner may be writing meanwhile, but the values do not matter.
[[gnu::no_sanitize_thread]] inline Nanoseconds time_to_read_four_lines(const std::byte *data) {
  const Nanoseconds start = now();
  std::size_t zero = 0;
  // Each after the one before, and at distances that no prefetcher foresees.
  for (const std::size_t offset : {1408, 512, 1920, 896}) {
    auto value = static_cast<std::size_t>(data[offset + zero]);
    zero = value;
    asm volatile("" : "+r"(value) : : "memory");
    zero -= value;
  }
  return now() - start;
}

// Looks at the 2 KiB from `data` on. A second reading, from the nearest cache, is the unit.
inline Remoteness remoteness_of(const std::byte *data) {
  __builtin_prefetch(data); // for the page's translation
  const Nanoseconds first = time_to_read_four_lines(data);
  const Nanoseconds unit = time_to_read_four_lines(data);
  return first < 3 * unit    ? Remoteness::AtHand
         : first < 11 * unit ? Remoteness::OtherCore
                             : Remoteness::OtherDie;
}

} // namespace weft
