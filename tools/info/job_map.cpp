#include "info/job_map.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/places.h"
#include "base/settings.h"
#include "net/backends/choice.h"
#include "net/channel_map.h"
#include "placement.h"

#include <cstdio>
#include <cstdlib>
#include <mpi.h>

namespace weft {
namespace {

std::string counted(long long count, const char *singular, const char *plural_ending = "s") {
  return format("%lld %s%s", count, singular, count == 1 ? "" : plural_ending);
}

int usable_count(hwloc_obj_type_t level) {
  const CpuSet cpus = usable_cpus();
  int count = 0;
  for (hwloc_obj_t part = hwloc_get_obj_by_type(machine_topology(), level, 0); part != nullptr;
       part = part->next_cousin)
    count += hwloc_bitmap_intersects(part->cpuset, cpus.get());
  return count;
}

std::string listed(hwloc_const_cpuset_t cpus) {
  std::string text(hwloc_bitmap_list_snprintf(nullptr, 0, cpus), '\0');
  hwloc_bitmap_list_snprintf(text.data(), text.size() + 1, cpus);
  return text;
}

std::string index_around(const hwloc_obj &unit, hwloc_obj_type_t level) {
  const hwloc_obj *part = instance_around(level, unit.cpuset);
  return part != nullptr ? std::to_string(part->logical_index) : "-";
}

CpuSet cpus_of_process(int index, int processes, int threads) {
  const CpuSet usable = usable_cpus();
  CpuSet cpus = empty_cpu_set();
  for (const hwloc_obj *unit :
       shareOf(machine_topology(), usable.get(), index, processes, threads, threads))
    hwloc_bitmap_or(cpus.get(), cpus.get(), unit->cpuset);
  hwloc_bitmap_and(cpus.get(), cpus.get(), usable.get());
  return cpus;
}

std::string vci_of(int thread, int vcis) {
  return vcis == 0 ? "-" : std::to_string(net::ChannelMap{vcis, vcis}.channel_of(thread));
}

void print_process(int index, int processes, int threads, int vcis) {
  const CpuSet cpus = cpus_of_process(index, processes, threads);
  const Places places(machine_topology(), cpus.get());
  for (int thread = 0; thread < threads; ++thread) {
    const hwloc_obj &unit =
        *hwloc_get_obj_by_type(machine_topology(), HWLOC_OBJ_PU, places.unit_of(thread, threads));
    std::printf(
        "%6lld %7d %6d %7s %4s %5s %5u %4s  %s\n", static_cast<long long>(index) * threads + thread,
        index, thread, index_around(unit, HWLOC_OBJ_PACKAGE).c_str(),
        index_around(unit, HWLOC_OBJ_NUMANODE).c_str(), index_around(unit, HWLOC_OBJ_CORE).c_str(),
        unit.os_index, vci_of(thread, vcis).c_str(), listed(cpus.get()).c_str());
  }
}

void print_remarks(long long ranks, int threads, int vcis) {
  if (!Places(machine_topology(), usable_cpus().get()).binds())
    std::puts("Threads may move among their process's CPUs; "
              "OMP_PROC_BIND=close pins them.");
  if (const int units = usable_count(HWLOC_OBJ_PU); ranks > units)
    std::printf("%lld ranks take turns on %s.\n", ranks, counted(units, "CPU").c_str());
  if (vcis > 1 && settings.vci_policy == VciPolicy::RoundRobin)
    std::puts("Each thread sends on all VCIs in turn, and polls its own first.");
  else if (vcis != 0 && vcis < threads)
    std::puts("Threads share VCIs; WEFT_VCIS sets the count.");
  if (vcis != 0)
    std::puts("VCIs carry only messages between nodes; a job on one node opens none.");
}

} // namespace

void print_machine() {
  // hwloc falls back to the real machine without a word.
  for (const char *name : {"HWLOC_SYNTHETIC", "HWLOC_XMLFILE"})
    if (const char *value = std::getenv(name); value != nullptr && *value != '\0')
      if (!is_stand_in_machine() && std::getenv("HWLOC_THISSYSTEM") == nullptr)
        fail(MPI_ERR_ARG, "hwloc cannot read %s=%s (see weft-info --help)", name, value);
  std::printf("Machine: %s, %s, %s, %s%s\n",
              counted(usable_count(HWLOC_OBJ_PACKAGE), "package").c_str(),
              counted(usable_count(HWLOC_OBJ_NUMANODE), "NUMA node").c_str(),
              counted(usable_count(HWLOC_OBJ_CORE), "core").c_str(),
              counted(usable_count(HWLOC_OBJ_PU), "CPU").c_str(),
              is_stand_in_machine() ? " (not this one)" : "");
}

void print_job_map(int processes, int threads) {
  if (threads == 0) {
    const std::size_t cores =
        unitsIn(machine_topology(), usable_cpus().get(), HWLOC_OBJ_CORE).size();
    threads = std::max(1, static_cast<int>(cores) / processes);
  }
  const int vcis =
      processes == 1
          ? 0
          : settings.vcis.value_or(
                std::min(threads, net::default_channel_count(net::choose_backend().kind, threads)));
  std::printf("Job: %s × %s, %s in each process\n", counted(processes, "process", "es").c_str(),
              counted(threads, "thread").c_str(), counted(vcis, "VCI").c_str());
  print_remarks(static_cast<long long>(processes) * threads, threads, vcis);
  std::puts("\n  rank process thread package numa  core   cpu  vci  process's CPUs");
  for (int index = 0; index < processes; ++index)
    print_process(index, processes, threads, vcis);
}

} // namespace weft
