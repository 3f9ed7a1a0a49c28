// Makes OpenMP look to a rank as it would to a process: the teams around main do not count.

#pragma once

#include "image.h"

namespace weft::ranks {

struct HiddenTeams {
  int all = 0, active = 0;
};
inline constinit thread_local HiddenTeams hidden_teams;

// Configures libomp for a team of ranks with teams inside. Returns the number of ranks.
int prepare_openmp();

// On a rank's thread, just before the program's code.
void hide_enclosing_teams();

void bind_openmp_view(Image &image);

} // namespace weft::ranks
