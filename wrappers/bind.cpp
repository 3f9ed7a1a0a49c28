// weft-bind THREADS WIDTH REPORT PROGRAM [ARGUMENT...]
//
// weftrun's half on the compute node, where the cores and the local processes are known. It binds
// the process, sets its team size and becomes PROGRAM. A THREADS or WIDTH of 0 asks for an equal
// share of the cores; a WIDTH of "unbound" keeps the binding that mpiexec made.

#include "placement.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <string_view>
#include <unistd.h>

namespace {

std::size_t numberIn(const char *text, std::size_t fallback) {
  return text ? std::strtoul(text, nullptr, 10) : fallback;
}

void exportTeamSize(std::size_t threads) {
  const std::string text = std::to_string(threads);
  setenv("WEFT_THREADS", text.c_str(), 1);
  // A list such as 4,2 also sizes the inner teams.
  if (numberIn(std::getenv("OMP_NUM_THREADS"), 0) != threads)
    setenv("OMP_NUM_THREADS", text.c_str(), 1);
}

void bind(hwloc_topology_t topology, hwloc_cpuset_t cpus, const weft::Units &share) {
  hwloc_cpuset_t wanted = hwloc_bitmap_alloc();
  for (hwloc_obj_t unit : share)
    hwloc_bitmap_or(wanted, wanted, unit->cpuset);
  hwloc_bitmap_and(wanted, wanted, cpus);
  if (hwloc_set_cpubind(topology, wanted, HWLOC_CPUBIND_PROCESS) == 0)
    hwloc_bitmap_copy(cpus, wanted);
  else
    std::fprintf(stderr, "weftrun: the process stays unbound: %s\n", std::strerror(errno));
  hwloc_bitmap_free(wanted);
}

void report(hwloc_const_cpuset_t cpus, std::size_t threads) {
  char *list = nullptr;
  hwloc_bitmap_list_asprintf(&list, cpus);
  std::fprintf(stderr, "weftrun: process %zu: %zu thread%s on CPUs %s\n",
               numberIn(std::getenv("PMI_RANK"), 0), threads, threads == 1 ? "" : "s", list);
  std::free(list);
}

bool place(std::size_t threads, const char *widthText, bool reports) {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0 || hwloc_topology_load(topology) != 0)
    return false;
  // Only the CPUs that taskset or the batch system left to the job.
  hwloc_cpuset_t cpus = hwloc_bitmap_dup(hwloc_topology_get_allowed_cpuset(topology));
  hwloc_get_cpubind(topology, cpus, HWLOC_CPUBIND_PROCESS);

  const std::size_t index = numberIn(std::getenv("MPI_LOCALRANKID"), 0);
  const std::size_t processes = numberIn(std::getenv("MPI_LOCALNRANKS"), 0);
  const bool binds = std::string_view(widthText) != "unbound" && index < processes;
  if (threads == 0) {
    const std::size_t all =
        weft::unitsIn(topology, hwloc_topology_get_allowed_cpuset(topology), HWLOC_OBJ_CORE).size();
    const std::size_t own = weft::unitsIn(topology, cpus, HWLOC_OBJ_CORE).size();
    const bool shared = binds || (own == all && processes > 0);
    threads = std::max<std::size_t>(1, shared ? own / processes : own);
  }
  if (binds) {
    const std::size_t width = std::max(threads, numberIn(widthText, 0));
    bind(topology, cpus, weft::shareOf(topology, cpus, index, processes, threads, width));
  }
  exportTeamSize(threads);
  if (reports)
    report(cpus, threads);
  hwloc_bitmap_free(cpus);
  hwloc_topology_destroy(topology);
  return true;
}

} // namespace

int main(int argc, char **argv) {
  if (argc < 5) {
    std::fputs("weft-bind is a part of weftrun; see weftrun --help\n", stderr);
    return 2;
  }
  if (!place(numberIn(argv[1], 0), argv[2], std::string_view(argv[3]) == "true")) {
    std::fprintf(stderr, "weftrun: hwloc cannot read the topology: %s\n", std::strerror(errno));
    return 1;
  }
  char **program = argv + 4;
  execvp(program[0], program);
  if (errno == ENOENT && !std::strchr(program[0], '/'))
    execv(program[0], program); // Not on PATH: try the working directory.
  std::fprintf(stderr, "weftrun: cannot run %s: %s\n", program[0], std::strerror(errno));
  return 1;
}
