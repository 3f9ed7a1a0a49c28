// What the job's launcher can tell before MPI_Init.
#pragma once

#include <optional>

namespace weft {

// 1 without a launcher, and 0 if the launcher does not say.
int launched_process_count();

// The largest of the values that the job's first few processes pass. Collective, and only before
// MPICH starts. Nothing unless the launcher is MPICH's own, whose key-value store this uses.
std::optional<int> agree_through_launcher(int value);

// 0 unless the variable starts with a positive number.
int number_in_environment(const char *name);

} // namespace weft
