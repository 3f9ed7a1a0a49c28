// Where OpenMP puts the threads of a team, worked out ahead of the fork.
#pragma once

#include <cstdint>
#include <hwloc.h>
#include <vector>

namespace weft {

class Places {
public:
  // Reads OMP_PLACES and OMP_PROC_BIND, for a process that may run on `cpus`. What it cannot read
  // counts as unset: libomp reports that.
  Places(hwloc_topology_t topology, hwloc_const_cpuset_t cpus);

  // Otherwise threads move among the process's CPUs, and unit_of() spreads them evenly.
  bool binds() const { return policy_ != Policy::Unbound; }

  // The logical index of a processing unit.
  int unit_of(int thread_num, int team_size) const;

private:
  enum class Policy : std::uint8_t { Unbound, Primary, Close, Spread };

  static Policy read_policy(bool has_places);

  std::vector<std::vector<int>> units_; // of each place; none is empty
  Policy policy_;
};

} // namespace weft
