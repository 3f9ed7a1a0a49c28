// How many VCIs a process reserves, and which one each thread uses.
#pragma once

#include <cstdint>

namespace weft {

// Each VCI adds to MPI_Init's time and memory; docs/messages.md has the figures.
inline constexpr int default_vci_cap = 8;

// What a process reserves if its teams have up to `threads` threads. WEFT_VCIS overrides it.
int planned_vci_count(int processes, int threads);

// The largest team that OMP_NUM_THREADS, or else the process's share of the machine, suggests.
int expected_team_size();

// What to reserve. MPI_Init fails unless it is the same in every process. Collective, before it.
int agree_on_vci_count();

// Threads that must share a VCI are neighbours. Teams over different parents, which `parent_number`
// counts from 0, start on different VCIs if there are enough.
constexpr std::uint16_t vci_of_thread(int thread_num, int team_size, int vcis,
                                      int parent_number = 0) {
  if (vcis == 0)
    return 0;
  return static_cast<std::uint16_t>(team_size > vcis
                                        ? thread_num * vcis / team_size
                                        : (parent_number * team_size + thread_num) % vcis);
}

} // namespace weft
