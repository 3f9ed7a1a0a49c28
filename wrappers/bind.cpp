// weft-bind MODE COUNT WIDTH REPORT PROGRAM [ARGUMENT...]
//
// The launcher's half on the compute node, where the cores and the local processes are known. It
// prepares the process and becomes PROGRAM. MODE says what there are COUNT of: "threads" of a team,
// "ranks" of an unchanged program, or "unplaced-ranks", which stay where mpiexec has put them. A
// COUNT or WIDTH of 0 asks for an equal share of the cores; a WIDTH of "unbound" keeps the binding
// that mpiexec made.

#include "base/machine.h"
#include "base/settings.h"
#include "base/team_size.h"
#include "claims.h"
#include "command_line.h"
#include "placement.h"
#include "program.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <string_view>
#include <unistd.h>

namespace {

std::size_t numberIn(const char *text, std::size_t fallback) {
  return text ? std::strtoul(text, nullptr, 10) : fallback;
}

struct Team {
  std::size_t threads;
  /// Whether they are the ranks of a program into which Weft is preloaded.
  bool isPreloaded;

  /// The size of the teams that each thread opens, or 0 if the user has not said. A list such as
  /// 4,2 gives it second; a preloaded program takes a single number for itself, as its processes
  /// do.
  [[nodiscard]] std::size_t inner() const {
    const char *list = std::getenv("OMP_NUM_THREADS");
    const char *second = list ? std::strchr(list, ',') : nullptr;
    if (isPreloaded)
      return numberIn(second ? second + 1 : list, 0);
    return second && numberIn(list, 0) == threads ? numberIn(second + 1, 0) : 0;
  }
};

void exportNumber(const char *name, std::size_t number) {
  setenv(name, std::to_string(number).c_str(), 1);
}

void exportTeamSize(const Team &team) {
  exportNumber("WEFT_THREADS", team.threads);
  if (team.isPreloaded && team.inner() != 0)
    exportNumber("OMP_NUM_THREADS", team.inner());
  else if (!team.isPreloaded && team.inner() == 0)
    exportNumber("OMP_NUM_THREADS", team.threads);
}

void bindTo(hwloc_topology_t topology, hwloc_cpuset_t cpus, const weft::Units &share) {
  const weft::CpuSet wanted = weft::cpusOf(share, cpus);
  if (hwloc_set_cpubind(topology, wanted.get(), HWLOC_CPUBIND_PROCESS) == 0)
    hwloc_bitmap_copy(cpus, wanted.get());
  else
    std::fprintf(stderr, "weftrun: the process stays unbound: %s\n", std::strerror(errno));
}

void report(hwloc_const_cpuset_t cpus, std::size_t threads) {
  char *list = nullptr;
  hwloc_bitmap_list_asprintf(&list, cpus);
  std::fprintf(stderr, "weftrun: process %zu: %zu thread%s on CPUs %s\n",
               numberIn(std::getenv("PMI_RANK"), 0), threads, threads == 1 ? "" : "s", list);
  std::free(list);
}

bool place(Team &team, const char *widthText, bool reports) {
  std::size_t &threads = team.threads;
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
    const std::size_t share = shared ? own / processes : own;
    threads = std::max<std::size_t>(1, share / std::max<std::size_t>(1, team.inner()));
  }
  if (binds) {
    // With lending, a team's members need no cores of their own.
    const std::size_t most = weft::asks_for_lending(environ)
                                 ? weft::cores_in(cpus) / (processes * threads)
                                 : team.inner();
    const std::size_t inner = std::max<std::size_t>(1, std::min(team.inner(), most));
    const std::size_t width = std::max(threads, numberIn(widthText, 0)) * inner;
    const auto claim = [&](const weft::Units &share) {
      return !hwloc_topology_is_thissystem(topology) ||
             weft::claimCpus(weft::cpusOf(share, cpus).get());
    };
    bindTo(topology, cpus,
           weft::shareOf(topology, cpus, index, processes, threads * inner, width, claim));
  }
  exportTeamSize(team);
  if (reports)
    report(cpus, threads);
  hwloc_bitmap_free(cpus);
  hwloc_topology_destroy(topology);
  return true;
}

/// Once the process is bound. Its parent still has all the CPUs that the job may use.
void exportLendingTeamSize(int ranks) {
  const weft::CpuSet own = weft::empty_cpu_set(), offered = weft::empty_cpu_set();
  hwloc_get_cpubind(weft::machine_topology(), own.get(), HWLOC_CPUBIND_PROCESS);
  hwloc_get_proc_cpubind(weft::machine_topology(), getppid(), offered.get(), HWLOC_CPUBIND_PROCESS);
  hwloc_bitmap_or(offered.get(), offered.get(), own.get());
  const int processes = std::max<int>(1, numberIn(std::getenv("MPI_LOCALNRANKS"), 1));
  const int job = std::min(weft::cores_in(offered.get()), weft::cores_in(own.get()) * processes);
  exportNumber(weft::default_team_size_variable,
               weft::lending_team_size(job / (processes * ranks), job));
}

bool speaksForJob() { return numberIn(std::getenv("PMI_RANK"), 0) == 0; }

std::filesystem::path prefix() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}

/// Last, so that the user's own profilers come before it.
bool preload(const weft::Program &program) {
  const std::string libraries = prefix() / "lib";
  std::string problem;
  if (program.hasOtherAbi())
    problem = "uses another MPI's ABI than MPICH's (libmpi.so.12); use a build for MPICH";
  if (libraries.find_first_of(" :") != std::string::npos)
    problem =
        "cannot preload from " + libraries + "; move Weft to a path without spaces and colons";
  if (!problem.empty()) {
    std::fprintf(stderr, "weft: %s %s\n", program.path.c_str(), problem.c_str());
    return false;
  }
  const char *users = std::getenv("LD_PRELOAD");
  std::string list = users && *users ? users + std::string(":") : "";
  list += libraries + "/libweft-ranks.so";
  for (const char *standIn : {"libmpi.so.12", "libweft.so"})
    list += ":" + libraries + "/weft/preload/" + standIn;
  // By way of that directory, so that it is taken off the list with the others.
  if (weft::asks_for_lending(environ))
    list += ":" + libraries + "/weft/preload/../../libomp.so";
  setenv("LD_PRELOAD", list.c_str(), 1);
  return true;
}

/// The preloaded library makes the ranks, unless the program keeps it out. `command` has room
/// before it.
char **startRanks(const weft::Program &program, std::size_t ranks, char **command) {
  const bool keepsOut = program.isStatic || program.holdsMpi;
  exportNumber("WEFT_RANKS", keepsOut ? 1 : ranks);
  if (!keepsOut)
    return command;
  if (speaksForJob())
    std::fprintf(stderr,
                 "weft: note: each rank is an ordinary process, because %s is linked "
                 "statically; an MPI inside it cannot be replaced by Weft\n",
                 program.path.c_str());
  const bool needsSupervisor = ranks > 1 || std::getenv("WEFT_RANKS_JOB");
  unsetenv("WEFT_RANKS_JOB");
  if (needsSupervisor)
    for (const std::string &word : {program.file, std::string(), std::to_string(ranks),
                                    (prefix() / "libexec/weft-processes").string()})
      *--command = strdup(word.c_str());
  return command;
}

/// A program with libweft says it itself, once it is known.
void noteMissingThreadRanks(const weft::Program &program, std::size_t threads) {
  if (!program.needs("libweft-ranks"))
    exportNumber("WEFT_THREADS_ASKED", threads);
  const bool isPython =
      std::filesystem::path(program.path).filename().string().starts_with("python");
  if ((program.needs("libmpi") || isPython) && !program.needs("libweft") && speaksForJob()) {
    unsetenv("WEFT_THREADS_ASKED");
    std::fprintf(stderr,
                 "weftrun: note: %s runs as one rank for each process, not %zu: it was built "
                 "without Weft. To run it on threads, add --ranks-as-threads\n",
                 program.path.c_str(), threads);
  }
}

/// weftrun meant them for mpiexec alone.
void hideLauncherSettings() {
  if (const char *components = std::getenv("HWLOC_COMPONENTS");
      components != nullptr && std::string_view(components) == "-linux:pci")
    unsetenv("HWLOC_COMPONENTS");
  const char *variable = std::getenv("LD_PRELOAD");
  const std::string list = variable ? variable : "";
  if (!list.ends_with(weft::oneSessionLibrary))
    return;
  if (const std::size_t colon = list.rfind(':'); colon != std::string::npos)
    setenv("LD_PRELOAD", list.substr(0, colon).c_str(), 1);
  else
    unsetenv("LD_PRELOAD");
}

} // namespace

int main(int argc, char **argv) {
  hideLauncherSettings();
  if (argc < 6) {
    std::fputs("weft-bind is a part of weftrun; see weftrun --help\n", stderr);
    return 2;
  }
  const std::string_view mode = argv[1];
  char **program = argv + 5;
  const weft::Program file(program[0]);
  Team team{numberIn(argv[2], 0), mode != "threads"};
  if (!team.isPreloaded && team.threads > 1)
    noteMissingThreadRanks(file, team.threads);
  if (mode != "unplaced-ranks" && !place(team, argv[3], std::string_view(argv[4]) == "true")) {
    std::fprintf(stderr, "weftrun: hwloc cannot read the topology: %s\n", std::strerror(errno));
    return 1;
  }
  if (weft::asks_for_lending(environ))
    exportLendingTeamSize(static_cast<int>(team.threads));
  if (team.isPreloaded) {
    if (!preload(file))
      return 1;
    program = startRanks(file, team.threads, program);
  }
  execvp(program[0], program);
  if (errno == ENOENT && !std::strchr(program[0], '/'))
    execv(program[0], program); // Not on PATH: try the working directory.
  std::fprintf(stderr, "weftrun: cannot run %s: %s\n", program[0], std::strerror(errno));
  return 1;
}
