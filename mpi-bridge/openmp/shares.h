// How many cores a rank has, and how large its teams are under WEFT_LEND.
#pragma once

#include "runtime/parent.h"

#include <sched.h>

namespace weft {

// Those of the job's processes on this node. MPI must be running.
const cpu_set_t &cpus_of_job();
// The rank's share of its process's CPUs. It is 0 if there are more ranks than CPUs.
int own_cpus_of(const Member &member);

// For a rank of a region with the clause.
int lending_team_size(const Member &member);

} // namespace weft
