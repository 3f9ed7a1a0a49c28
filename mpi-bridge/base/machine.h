// The hardware under this process, from hwloc. Any thread may call anything.
#pragma once

#include <cstddef>
#include <hwloc.h>
#include <memory>
#include <optional>
#include <pthread.h>

namespace weft {

// Loaded at the first call. HWLOC_SYNTHETIC and HWLOC_XMLFILE stand in for other machines.
hwloc_topology_t machine_topology();
bool is_stand_in_machine();

// The core, cache or other part that holds all of `cpus`, or null.
hwloc_obj_t instance_around(hwloc_obj_type_t level, hwloc_const_cpuset_t cpus);

using CpuSet = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

inline CpuSet empty_cpu_set() { return {hwloc_bitmap_alloc(), hwloc_bitmap_free}; }

// The CPUs that the process was started on, or all of a stand-in machine's.
CpuSet usable_cpus();

// How many cores have some of these CPUs; at least 1.
int cores_in(hwloc_const_cpuset_t cpus);

// The processing units that the process was started on, with their numbers modulo 1,024.
cpu_set_t initial_cpus();
int usable_cpu_count();

// The bytes in the largest cache that a core has to itself; a usual size if it is not known.
std::size_t private_cache_size();

// The logical index of the processing unit on which a thread of a team is expected to run.
int place_of_thread(int thread_num, int team_size);

// The logical index of the one core, cache or other part that the calling thread is bound within.
// On a stand-in machine, where nothing is bound, it is the part around `place`.
std::optional<unsigned> instance_around_thread(hwloc_obj_type_t level, int place);

// Says once in a job that a team of several threads is bound to one core of several.
void warn_if_team_is_confined(int team_size);
// Undoes the binding that a new thread inherits from an OpenMP thread.
void let_run_on_all_usable_cpus(pthread_t thread);

// Moves whole pages to the NUMA node of the calling thread.
void move_memory_here(void *pages, std::size_t size);

} // namespace weft
