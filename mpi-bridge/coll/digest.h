// Checksums by which ranks find out that they agree, without comparing whole tables.
#pragma once

#include <cstdint>

namespace weft::coll {

// A well-mixed number for the pair.
constexpr std::uint64_t digest_of(std::uint64_t first, std::uint64_t second) {
  const auto mix = [](std::uint64_t value) {
    for (int round = 0; round < 2; ++round)
      value = (value ^ value >> 32) * 0xd6e8feb86659fd93;
    return value ^ value >> 32;
  };
  return mix(mix(first + 1) + second);
}

} // namespace weft::coll
