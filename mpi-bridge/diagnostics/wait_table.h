// The text that shows where a job's ranks wait. It fits a screen, however many they are.
#pragma once

#include "shm/packet.h"

#include <array>
#include <string>
#include <vector>

namespace weft {

// One wait, as it travels between processes. The strings end with a zero.
struct WaitRow {
  static constexpr int no_rank = -1, any_rank = -1;

  int rank = no_rank;
  int process = 0;
  std::array<char, 320> place{}; // rows that agree in it form one line
  std::array<char, 96> awaited{};
  std::array<char, 64> unmatched{};
  // Ranks that it needs: one for a message, and those of a collective.
  int needs = 0;
  std::array<int, 16> needed{};
  Context collective = 0;
};

// Each line starts with a newline. The rarest place comes first.
std::string tabulate_waits(std::vector<WaitRow> rows);

// Such as "0-3, 8, 10-12", shortened if there are many. The numbers are sorted.
std::string as_ranges(const std::vector<int> &numbers);

} // namespace weft
