// Divides a machine's CPUs among the processes of a job. Each process computes its own share
// from the same inputs, so they need not talk.

#ifndef WEFT_WRAPPERS_PLACEMENT_H
#define WEFT_WRAPPERS_PLACEMENT_H

#include "base/machine.h"

#include <algorithm>
#include <cstddef>
#include <functional>
#include <hwloc.h>
#include <span>
#include <vector>

namespace weft {

using Units = std::vector<hwloc_obj_t>;

/// The cores or hardware threads that have a CPU in `cpus`, neighbours first.
inline Units unitsIn(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, hwloc_obj_type_t type) {
  const int depth = hwloc_get_type_or_below_depth(topology, type);
  Units units;
  hwloc_obj_t unit = nullptr;
  while ((unit = hwloc_get_next_obj_covering_cpuset_by_depth(topology, cpus, depth, unit)))
    units.push_back(unit);
  return units;
}

inline CpuSet cpusOf(const Units &units, hwloc_const_cpuset_t allowed) {
  CpuSet cpus = empty_cpu_set();
  for (hwloc_obj_t unit : units)
    hwloc_bitmap_or(cpus.get(), cpus.get(), unit->cpuset);
  hwloc_bitmap_and(cpus.get(), cpus.get(), allowed);
  return cpus;
}

/// The first units of disjoint runs of `width`, none of which crosses an object of type `domain`.
inline std::vector<std::size_t> runsWithin(hwloc_topology_t topology, const Units &units,
                                           std::size_t width, hwloc_obj_type_t domain) {
  const auto domainOf = [&](std::size_t unit) {
    return hwloc_get_next_obj_covering_cpuset_by_type(topology, units[unit]->cpuset, domain,
                                                      nullptr);
  };
  std::vector<std::size_t> starts;
  for (std::size_t start = 0; start + width <= units.size();) {
    const bool whole = domainOf(start) == domainOf(start + width - 1);
    if (whole)
      starts.push_back(start);
    start += whole ? width : 1;
  }
  return starts;
}

/// The share of `cpus` for process `index` of `processes`, which runs `threads` threads; no
/// process runs more than `width`. Where the job leaves room, a share that `isFree` refuses gives
/// way to the next one that it accepts.
inline Units shareOf(hwloc_topology_t topology, hwloc_const_cpuset_t cpus, std::size_t index,
                     std::size_t processes, std::size_t threads, std::size_t width,
                     const std::function<bool(const Units &)> &isFree = {}) {
  Units units = unitsIn(topology, cpus, HWLOC_OBJ_CORE);
  if (units.size() < processes * width)
    units = unitsIn(topology, cpus, HWLOC_OBJ_PU);
  const auto slice = [&](std::size_t start, std::size_t count) {
    const auto part = std::span(units).subspan(start, count);
    return Units(part.begin(), part.end());
  };

  // Spreading the processes gives them all of the machine's memory bandwidth.
  for (const auto domain : {HWLOC_OBJ_NUMANODE, HWLOC_OBJ_PACKAGE, HWLOC_OBJ_MACHINE}) {
    const auto starts = runsWithin(topology, units, width, domain);
    if (starts.size() < processes)
      continue;
    const auto share = [&](std::size_t skipped) {
      const std::size_t run = (index * starts.size() / processes + skipped) % starts.size();
      return slice(starts[run], std::min(threads, width));
    };
    const std::size_t choices = starts.size() > processes ? starts.size() : 1;
    for (std::size_t skipped = 0; isFree && skipped < choices; ++skipped)
      if (isFree(share(skipped)))
        return share(skipped);
    return share(0);
  }

  // Too few: share them out, unless that would leave a team on one CPU.
  if (units.size() < 2 * processes)
    return units;
  const std::size_t start = index * units.size() / processes;
  return slice(start, (index + 1) * units.size() / processes - start);
}

} // namespace weft

#endif
