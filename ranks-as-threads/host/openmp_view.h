// Makes OpenMP look to a rank as it would to a process: the teams around its code do not count.
// There are always two of them, and the inner one has a single thread.

#pragma once

namespace weft::ranks {

// Configures libomp for a team of ranks with teams inside. Returns the number of ranks.
int prepare_openmp();

// On a thread that a rank has started. It stays inside them.
void enter_hidden_teams(void *rank_in_bridge);

// Inside the hidden teams, just before the program's code.
void reset_openmp_settings();

// Outside the program's own regions and tasks.
bool is_in_serial_part();

// What a rank calls in place of libomp's function of that name, or null.
void *find_in_openmp_view(const char *name);

} // namespace weft::ranks
