// The cases on this machine's own cores, to hold the simulation against.

#include "node.h"

#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <hwloc.h>
#include <thread>
#include <vector>

namespace simulation {
namespace {

int participants = 0;
alignas(128) std::atomic<long> arrivals = 0;

} // namespace

bool set_node_option(std::string_view /*name*/, double /*value*/) { return false; }

void run_on_cores(int count, const std::function<void(int)> &body) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  hwloc_topology_load(topology);
  participants = count;
  std::vector<std::jthread> threads(count);
  for (int index = 0; index < count; ++index)
    threads[index] = std::jthread([&, index] {
      const hwloc_obj *core = hwloc_get_obj_by_type(topology, HWLOC_OBJ_CORE, index);
      if (core == nullptr || hwloc_set_cpubind(topology, core->cpuset, HWLOC_CPUBIND_THREAD) != 0) {
        std::fprintf(stderr, "cannot bind a thread to core %d of this machine\n", index);
        std::_Exit(EXIT_FAILURE);
      }
      body(index);
    });
  threads.clear();
  hwloc_topology_destroy(topology);
}

Moment now() {
  using namespace std::chrono;
  return {duration<double, std::nano>(steady_clock::now().time_since_epoch()).count()};
}

void ignore_caches(bool /*on*/) {}

// It spins, since a thread that had slept would start its case late.
void line_up() {
  const long all = (arrivals++ / participants + 1) * participants;
  while (arrivals < all) {
  }
}

} // namespace simulation
