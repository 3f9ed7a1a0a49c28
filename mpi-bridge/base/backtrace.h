// Where the program has called from. A helper program, weft-symbols, turns addresses into places.
#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace weft {

struct Backtrace {
  // Of the calling thread. Safe in a signal handler.
  static Backtrace here();

  // Each lies inside its instruction. The innermost comes first, and zeros follow the last.
  std::array<std::uintptr_t, 40> addresses{};

  auto operator<=>(const Backtrace &) const = default;
};

// Looks for the helper, so that the next function is safe in a signal handler.
void prepare_source_places();

// Such as "solver.c:49", or empty. It lies in `room`.
std::string_view source_place_of(const Backtrace &backtrace, std::span<char> room);
std::vector<std::string> source_places_of(std::span<const Backtrace> backtraces);

} // namespace weft
