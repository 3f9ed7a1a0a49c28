// The size of a rank's teams under WEFT_LEND, unless the user has chosen one.
#pragma once

#include <algorithm>

namespace weft {

// Where Weft's libomp finds that size for an unchanged program. OMP_NUM_THREADS comes before it,
// and would also make libraries start threads that are not OpenMP's.
inline constexpr const char *default_team_size_variable = "KMP_DEFAULT_NUM_THREADS";

constexpr int lending_team_size(int own_cores, int job_cores_on_node) {
  constexpr int usual = 4; // each member costs a stack, and a little time in every region
  return std::max({1, own_cores, std::min(usual, job_cores_on_node)});
}

} // namespace weft
