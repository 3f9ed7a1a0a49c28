#include "base/machine.h"

#include "base/error.h"

#include <sched.h>
#include <vector>

namespace weft {
namespace {

// Read at load time, before libomp binds the first thread to one place.
const cpu_set_t initial_affinity = [] {
  cpu_set_t cpus;
  CPU_ZERO(&cpus);
  sched_getaffinity(0, sizeof cpus, &cpus);
  return cpus;
}();

std::vector<int> find_usable_places() {
  hwloc_topology_t topology = machine_topology();
  std::vector<int> places;
  for (hwloc_obj_t unit = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, 0); unit != nullptr;
       unit = unit->next_cousin)
    if (hwloc_topology_is_thissystem(topology) == 0 || CPU_ISSET(unit->os_index, &initial_affinity))
      places.push_back(static_cast<int>(unit->logical_index));
  if (places.empty())
    places.push_back(0);
  return places;
}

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

int usable_cpu_count() { return std::max(CPU_COUNT(&initial_affinity), 1); }

int place_of_thread(int thread_num, int team_size) {
  static const std::vector<int> places = find_usable_places();
  return places[static_cast<std::size_t>(thread_num) * places.size() / team_size];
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
