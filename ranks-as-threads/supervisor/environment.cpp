#include "supervisor/environment.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/settings.h"
#include "base/team_size.h"
#include "early_strings.h"
#include "host/launcher.h"
#include "placement.h"

#include <cstring>
#include <hwloc/glibc-sched.h>

namespace weft::ranks {
namespace {

char *assignment(const char *name, long value) {
  return strdup(format("%s=%ld", name, value).c_str());
}

cpu_set_t share_of_rank(int index, int count) {
  const CpuSet usable = usable_cpus();
  const std::size_t cores = unitsIn(machine_topology(), usable.get(), HWLOC_OBJ_CORE).size();
  const std::size_t width = std::max<std::size_t>(1, cores / count);
  const CpuSet wanted =
      cpusOf(shareOf(machine_topology(), usable.get(), index, count, width, width), usable.get());
  cpu_set_t cpus;
  hwloc_cpuset_to_glibc_sched_affinity(machine_topology(), wanted.get(), &cpus, sizeof cpus);
  return cpus;
}

} // namespace

std::vector<RankStart> plan_ranks(int count, RankNumbers numbers, char **environment,
                                  const char *note) {
  // weftrun divides a process's cores among its ranks. weftexec leaves them as mpiexec does.
  const bool divides = value_in(environment, "WEFT_THREADS") != nullptr;
  const bool lends = asks_for_lending(environment);
  const int cores = cores_in(usable_cpus().get());
  if (divides && !value_in(environment, "OMP_NUM_THREADS") && !lends)
    environment = changed(environment, {assignment("OMP_NUM_THREADS", std::max(1, cores / count))});

  const long processes = host::launched_processes_on_node();
  const int cores_of_all = cores * static_cast<int>(std::max(processes, 1L));
  const int cores_of_node = cores_in(hwloc_topology_get_allowed_cpuset(machine_topology()));
  // weft-bind has done this, unless another launcher has started the program.
  if (const int job = std::min(cores_of_all, cores_of_node);
      lends && !value_in(environment, default_team_size_variable))
    environment = changed(environment,
                          {assignment(default_team_size_variable,
                                      lending_team_size(job * cores / cores_of_all / count, job))});
  // Each rank's OpenMP would pin its threads to the same places. A lender must wake on the core
  // that it has lent, but the cores can be divided only if no other process has them too.
  const bool binds = (divides && (value_in(environment, "OMP_PROC_BIND") ||
                                  value_in(environment, "OMP_PLACES"))) ||
                     (lends && cores_of_all <= cores_of_node && count <= cores);

  // Programs name their logs and choose their GPUs by the launcher's variables.
  const bool is_one_node = processes == host::number_in_environment("PMI_SIZE");
  const long first_on_node =
      is_one_node ? numbers.first : host::number_in_environment("MPI_LOCALRANKID") * count;
  environment = changed(environment, {assignment("PMI_SIZE", numbers.total)});
  if (processes != 0)
    environment =
        changed(environment,
                {assignment("MPI_LOCALNRANKS", is_one_node ? numbers.total : processes * count)});

  std::vector<RankStart> starts;
  for (int index = 0; index < count; ++index) {
    const bool notes = note && numbers.first + index == 0;
    starts.push_back(
        {changed(environment, {assignment("PMI_RANK", numbers.first + index),
                               processes != 0 ? assignment("MPI_LOCALRANKID", first_on_node + index)
                                              : "MPI_LOCALRANKID",
                               notes ? formatted("WEFT_RANKS_NOTE=%s", note) : "WEFT_RANKS_NOTE"}),
         binds ? std::optional(share_of_rank(index, count)) : std::nullopt});
  }
  return starts;
}

} // namespace weft::ranks
