// What a rank starts with, where that differs from the process that the launcher has started.

#pragma once

#include "api/program_ranks.h"

#include <optional>
#include <sched.h>
#include <vector>

namespace weft::ranks {

struct RankStart {
  char **environment;
  std::optional<cpu_set_t> cpus;
};

// The first rank of the job also gets `note`, unless that is null.
std::vector<RankStart> plan_ranks(int count, RankNumbers numbers, char **environment,
                                  const char *note);

} // namespace weft::ranks
