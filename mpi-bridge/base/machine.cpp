#include "base/machine.h"

#include "base/error.h"
#include "base/places.h"
#include "base/process.h"

#include <algorithm>
#include <array>
#include <cstdlib>
#include <sched.h>
#include <unistd.h>

namespace weft {
namespace {

// One cpu_set_t holds 1,024 CPUs, and the kernel refuses a set that is too small.
using Affinity = std::array<cpu_set_t, 32>;

// Read at load time, before libomp binds the first thread to one place.
const Affinity initial_affinity = [] {
  Affinity cpus{};
  sched_getaffinity(0, sizeof cpus, cpus.data());
  return cpus;
}();

} // namespace

hwloc_topology_t machine_topology() {
  static hwloc_topology *const topology = [] {
    hwloc_topology_t loaded = nullptr;
    if (hwloc_topology_init(&loaded) != 0 || hwloc_topology_load(loaded) != 0)
      fatal("hwloc cannot read this machine's topology; check HWLOC_SYNTHETIC and HWLOC_XMLFILE");
    return loaded;
  }();
  return topology;
}

bool is_stand_in_machine() { return hwloc_topology_is_thissystem(machine_topology()) == 0; }

hwloc_obj_t instance_around(hwloc_obj_type_t level, hwloc_const_cpuset_t cpus) {
  hwloc_obj_t part = hwloc_get_obj_by_type(machine_topology(), level, 0);
  while (part != nullptr && hwloc_bitmap_isincluded(cpus, part->cpuset) == 0)
    part = part->next_cousin;
  return part;
}

std::size_t private_cache_size() {
  const long size = sysconf(_SC_LEVEL2_CACHE_SIZE);
  return size > 0 ? size : 1 << 20;
}

CpuSet usable_cpus() {
  CpuSet cpus = empty_cpu_set();
  hwloc_bitmap_copy(cpus.get(), hwloc_topology_get_allowed_cpuset(machine_topology()));
  if (!is_stand_in_machine())
    for (int cpu = -1; (cpu = hwloc_bitmap_next(cpus.get(), cpu)) != -1;)
      if (!CPU_ISSET_S(cpu, sizeof initial_affinity, initial_affinity.data()))
        hwloc_bitmap_clr(cpus.get(), cpu);
  return cpus;
}

int cores_in(hwloc_const_cpuset_t cpus) {
  int cores = 0;
  for (hwloc_obj_t core = nullptr;
       (core = hwloc_get_next_obj_covering_cpuset_by_type(machine_topology(), cpus, HWLOC_OBJ_CORE,
                                                          core)) != nullptr;)
    ++cores;
  return std::max(cores, 1);
}

cpu_set_t initial_cpus() {
  cpu_set_t folded{};
  for (const cpu_set_t &part : initial_affinity)
    CPU_OR(&folded, &folded, &part);
  return folded;
}

int usable_cpu_count() {
  return std::max(CPU_COUNT_S(sizeof initial_affinity, initial_affinity.data()), 1);
}

int place_of_thread(int thread_num, int team_size) {
  static const auto *const places = new Places(machine_topology(), usable_cpus().get());
  return places->unit_of(thread_num, team_size);
}

std::optional<unsigned> instance_around_thread(hwloc_obj_type_t level, int place) {
  hwloc_topology_t topology = machine_topology();
  const CpuSet cpus = empty_cpu_set();
  if (is_stand_in_machine())
    hwloc_bitmap_copy(cpus.get(), hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, place)->cpuset);
  else if (hwloc_get_cpubind(topology, cpus.get(), HWLOC_CPUBIND_THREAD) != 0)
    return std::nullopt;
  const hwloc_obj *part = instance_around(level, cpus.get());
  return part != nullptr ? std::optional(part->logical_index) : std::nullopt;
}

void warn_if_team_is_confined(int team_size) {
  // A launcher binds all processes alike, so one speaks for the job.
  if (team_size < 2 || process.rank != 0 || is_stand_in_machine())
    return;
  // Where cores are short, weftrun gives each thread a hardware thread on purpose.
  if (std::getenv("WEFT_THREADS") != nullptr && usable_cpu_count() >= team_size)
    return;
  const int cores = hwloc_get_nbobjs_by_type(machine_topology(), HWLOC_OBJ_CORE);
  const hwloc_obj *core = instance_around(HWLOC_OBJ_CORE, usable_cpus().get());
  static constinit std::atomic_flag warned;
  if (core != nullptr && cores > 1 && !warned.test_and_set())
    warn("all %d threads of process 0 are bound to one core of this machine's %d, so they take "
         "turns; start the job with 'weftrun -n %d -t %d', or give mpiexec '-bind-to core:%d' or "
         "'-bind-to none'",
         team_size, cores, process.size, team_size, team_size);
}

void let_run_on_all_usable_cpus(pthread_t thread) {
  pthread_setaffinity_np(thread, sizeof initial_affinity, initial_affinity.data());
}

void move_memory_here(void *pages, std::size_t size) {
  hwloc_topology_t topology = machine_topology();
  if (hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_NUMANODE) < 2)
    return;
  hwloc_cpuset_t here = hwloc_bitmap_alloc();
  // Failure costs only speed.
  if (hwloc_get_last_cpu_location(topology, here, HWLOC_CPUBIND_THREAD) == 0)
    hwloc_set_area_membind(topology, pages, size, here, HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_MIGRATE);
  hwloc_bitmap_free(here);
}

} // namespace weft
