#include "openmp/shares.h"

#include "base/machine.h"
#include "base/process.h"
#include "base/team_size.h"
#include "shm/node.h"

#include <algorithm>
#include <hwloc/glibc-sched.h>

namespace weft {
namespace {

int ranks_on_own_cpus(const Member &member) {
  return member.home.team_size * shm::processes_on_own_cpus();
}

} // namespace

const cpu_set_t &cpus_of_job() {
  static const cpu_set_t all = [] {
    cpu_set_t cpus = initial_cpus();
    for (int other = 0; other < process.size; ++other)
      if (shm::is_neighbour(other))
        CPU_OR(&cpus, &cpus, &shm::neighbours[other]->header().cpus);
    return cpus;
  }();
  return all;
}

int own_cpus_of(const Member &member) {
  static const int usable = hwloc_bitmap_weight(usable_cpus().get());
  return usable / ranks_on_own_cpus(member);
}

int lending_team_size(const Member &member) {
  static const int usable_cores = cores_in(usable_cpus().get());
  static const int job_cores = [] {
    const CpuSet cpus = empty_cpu_set();
    hwloc_cpuset_from_glibc_sched_affinity(machine_topology(), cpus.get(), &cpus_of_job(),
                                           sizeof(cpu_set_t));
    return std::max(cores_in(cpus.get()), usable_cores);
  }();
  return lending_team_size(usable_cores / ranks_on_own_cpus(member), job_cores);
}

} // namespace weft
