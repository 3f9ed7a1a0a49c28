// The size of a rank's teams under WEFT_LEND, unless the user has chosen one.
#pragma once

#include <algorithm>

namespace weft {

// How the launcher passes that size to an unchanged program. It becomes OMP_NUM_THREADS only in
// the rank itself, since until then that variable may count ranks, or be set by a script.
inline constexpr const char *default_team_size_variable = "WEFT_DEFAULT_TEAM_SIZE";

constexpr int lending_team_size(int own_cores, int job_cores_on_node) {
  constexpr int usual = 4; // each member costs a stack, and a little time in every region
  return std::max({1, own_cores, std::min(usual, job_cores_on_node)});
}

} // namespace weft
