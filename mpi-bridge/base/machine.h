// The hardware under this process, from hwloc. Any thread may call anything.
#pragma once

#include <cstddef>
#include <hwloc.h>

namespace weft {

// Loaded at the first call. HWLOC_SYNTHETIC and HWLOC_XMLFILE stand in for other machines.
hwloc_topology_t machine_topology();

// The processing units that the process was started on.
int usable_cpu_count();

// The logical index of the processing unit on which a thread of a team is expected to run.
int place_of_thread(int thread_num, int team_size);

// Moves whole pages to the NUMA node of the calling thread.
void move_memory_here(void *pages, std::size_t size);

} // namespace weft
