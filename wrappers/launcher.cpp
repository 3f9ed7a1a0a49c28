// weftrun and weftexec. Both run mpiexec, with weft-bind between it and each program. weftrun is
// told the layout, and weftexec chooses it.

#include "command_line.h"

#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <sched.h>
#include <stdexcept>
#include <unistd.h>

namespace weft {
namespace {

constexpr std::string_view command = WEFT_COMMAND;
constexpr bool choosesLayout = command == "weftexec";

// More would crowd the address space's mappings, and the kernel's lock on them.
constexpr int mostRanksInAddressSpace = 64;

constexpr const char *weftrunUsage =
    R"(usage: weftrun [-n P] [-t T] [OPTION...] PROGRAM [ARGUMENT...] [: ...]

Starts P processes of T threads, each process on T cores of its own if there are enough.

  -n P              processes (default: 1, or as many as the batch system allots)
  -t T              threads in each (default: OMP_NUM_THREADS, or an equal share of the cores)
  --ranks-as-threads
                    run a program that was built for plain MPICH as P x T ranks
  -report-bindings  print each process's CPUs
  -bind-to WHAT     leave binding to mpiexec; 'none' binds nothing
)";

constexpr const char *weftexecUsage =
    R"(usage: weftexec [OPTION...] -n N PROGRAM [ARGUMENT...] [: ...]

Runs an MPI program on Weft, in the place of mpiexec. The program needs no rebuilding.

  -n N              ranks in all (default: 1, or as many as the batch system allots)
  -processes        let no ranks share an address space
)";

constexpr const char *commonUsage =
    R"(  -show             print the mpiexec command instead of running it
  --version         print the version of Weft
  --help            print this text

Every other option goes to %s.
)";

struct Installation {
  std::filesystem::path prefix =
      std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
  std::string binder = prefix / "libexec/weft-bind";
  std::string mpiexec = exists(prefix / "toolchain") ? (prefix / "toolchain/bin/mpiexec").string()
                                                     : std::string(builtWith);

  // A package manager may put a shorter path in its place.
  static inline const char *volatile builtWith = WEFT_MPIEXEC;
};

class Job {
public:
  explicit Job(Words words) : segments(parseCommandLine(std::move(words))) {}

  [[nodiscard]] bool has(std::string_view name) {
    return std::ranges::any_of(segments, [&](Segment &each) { return each.find(name); });
  }

  /// Removes an option that mpiexec must not see, and says whether it was there.
  bool take(std::string_view name) {
    const bool found = has(name);
    for (Segment &segment : segments)
      std::erase_if(segment.options, [&](const Option &each) { return each.name == name; });
    return found;
  }

  /// 0 if the option is missing.
  static int countOf(Segment &segment, const std::string &name) {
    const Option *option = segment.find(name);
    return option ? countIn(option->values[0], "-" + name) : 0;
  }

  std::vector<Segment> segments;
};

void insertBinder(Segment &segment, const Words &binder) {
  segment.program.insert(segment.program.begin(), binder.begin(), binder.end());
}

int threadsOf(Segment &segment, bool isPrebuilt) {
  const char *variable = std::getenv("OMP_NUM_THREADS");
  const std::string list = variable ? variable : "";
  const std::size_t comma = list.find(',');
  // A prebuilt program takes a single number in OMP_NUM_THREADS for its own teams.
  if (segment.find("t") || list.empty() || (isPrebuilt && comma == std::string::npos))
    return Job::countOf(segment, "t");
  return countIn(list.substr(0, comma), "OMP_NUM_THREADS");
}

void applyGivenLayout(Job &job, const Installation &site) {
  if (job.has("processes"))
    throw std::invalid_argument("unknown option '-processes'");
  const bool isPrebuilt = job.take("ranks-as-threads"), reports = job.take("report-bindings");
  const bool binds = !job.has("bind-to") && !job.has("binding") && !job.has("map-by");
  const bool isMixed = std::ranges::any_of(job.segments, [&](const Segment &each) {
    return each.program[0] != job.segments[0].program[0];
  });
  // Every process gets room for the largest team, so that it can find its cores alone.
  int width = 0;
  for (Segment &segment : job.segments)
    width = std::max(width, threadsOf(segment, isPrebuilt));
  for (Segment &segment : job.segments)
    insertBinder(segment, {site.binder, isPrebuilt ? "ranks" : "threads",
                           std::to_string(threadsOf(segment, isPrebuilt)),
                           binds ? std::to_string(width) : "unbound", reports ? "true" : "false"});
  job.take("t");
  if (job.segments.size() > 1 && width != 1)
    setenv("WEFT_RANKS_JOB", isMixed ? "mixed" : "uneven", 1);
  // A binding from the environment would shrink the CPUs that weft-bind divides.
  if (binds)
    unsetenv("HYDRA_BINDING"), unsetenv("HYDRA_MAPPING");
  // Intel MPI's launcher binds by default, and without -n it starts a process on every core.
  if (std::getenv("I_MPI_ROOT")) {
    if (binds)
      setenv("I_MPI_PIN", "0", 1);
    if (!job.has("n"))
      setenv("I_MPI_PERHOST", "1", 0);
  }
}

/// Whether the environment has mpiexec place, bind or label each process.
bool environmentDirectsMpiexec() {
  const char *nodes = std::getenv("SLURM_JOB_NUM_NODES");
  return (nodes && std::strcmp(nodes, "1") != 0) ||
         std::ranges::any_of(std::array{"HYDRA_HOST_FILE", "HYDRA_CONFIG_FILE", "HYDRA_BINDING",
                                        "HYDRA_MAPPING", "MPIEXEC_PREFIX_DEFAULT", "PBS_NODEFILE",
                                        "LSB_MCPU_HOSTS", "PE_HOSTFILE", "LOADL_HOSTFILE",
                                        "COBALT_NODEFILE"},
                             [](const char *name) { return std::getenv(name); });
}

// Where mpiexec must tell ranks apart, each is one of its processes.
void chooseLayout(Job &job, const Installation &site) {
  if (job.has("t") || job.has("ranks-as-threads"))
    throw std::invalid_argument("-t and --ranks-as-threads are for weftrun; -n counts all ranks");
  Segment &first = job.segments.front();
  const int ranks = Job::countOf(first, "n");
  int together = 1;
  if (!job.take("processes") && ranks > 1 && job.segments.size() == 1 &&
      std::ranges::all_of(first.options, isBlindToProcesses) && !environmentDirectsMpiexec()) {
    for (together = mostRanksInAddressSpace; ranks % together != 0;)
      --together;
    job.take("n");
    first.options.push_back({"n", {std::to_string(ranks / together)}});
  }
  for (Segment &segment : job.segments)
    insertBinder(segment, {site.binder, "unplaced-ranks", std::to_string(together), "-", "-"});
}

/// See one_session.c. weft-bind hides it from the program.
void keepCrowdInOneSession(Job &job, const Installation &site) {
  int processes = 0;
  bool isLocal = !environmentDirectsMpiexec();
  for (Segment &segment : job.segments) {
    processes += Job::countOf(segment, "n");
    for (const Option &option : segment.options)
      isLocal &= isBlindToProcesses(option) || option.name == "bind-to";
  }
  cpu_set_t cpus;
  const std::string library = site.prefix / "libexec" / oneSessionLibrary;
  if (!isLocal || sched_getaffinity(0, sizeof cpus, &cpus) != 0 || processes <= CPU_COUNT(&cpus) ||
      library.find_first_of(" :") != std::string::npos)
    return;
  const char *users = std::getenv("LD_PRELOAD");
  setenv("LD_PRELOAD", (users ? users + (":" + library) : library).c_str(), 1);
}

Words mpiexecCommand(Job &job, const Installation &site) {
  Words words{site.mpiexec};
  for (Segment &segment : job.segments) {
    Job::countOf(segment, "n"); // for its message
    if (&segment != job.segments.data())
      words.emplace_back(":");
    for (const Option &option : segment.options) {
      words.push_back("-" + option.name);
      words.insert(words.end(), option.values.begin(), option.values.end());
    }
    words.insert(words.end(), segment.program.begin(), segment.program.end());
  }
  return words;
}

std::string quotedForShell(const std::string &word) {
  const auto isPlain = [](unsigned char each) {
    return std::isalnum(each) || std::strchr("+,-./:=@_", each);
  };
  if (!word.empty() && std::ranges::all_of(word, isPlain))
    return word;
  std::string quoted = "'";
  for (const char each : word)
    quoted += each == '\'' ? std::string("'\\''") : std::string(1, each);
  return quoted + "'";
}

int run(Words words) {
  std::vector<char *> arguments;
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments[0], arguments.data());
  std::fprintf(stderr,
               "%s: cannot run %s: %s; on a system without it, start the job with srun (see Weft's "
               "docs/cluster.md)\n",
               WEFT_COMMAND, arguments[0], std::strerror(errno));
  return 2;
}

int launch(Words given) {
  const Installation site;
  Job job(std::move(given));
  if (job.has("help")) {
    std::fputs(choosesLayout ? weftexecUsage : weftrunUsage, stdout);
    std::printf(commonUsage, site.mpiexec.c_str());
    return 0;
  }
  if (job.has("version")) {
    std::puts(WEFT_COMMAND " (Weft) " WEFT_VERSION);
    return 0;
  }
  if (job.has("info"))
    return run({site.mpiexec, "-info"});
  const bool shows = job.take("show");
  (choosesLayout ? chooseLayout : applyGivenLayout)(job, site);
  const Words words = mpiexecCommand(job, site);
  if (shows) {
    for (const std::string &word : words)
      std::printf("%s%c", quotedForShell(word).c_str(), &word != &words.back() ? ' ' : '\n');
    return 0;
  }
  // A lone process has no network card to choose, and mpiexec's search for them takes a fifth of
  // its start. weft-bind hides this from the program.
  if (job.segments.size() == 1 && Job::countOf(job.segments.front(), "n") == 1)
    setenv("HWLOC_COMPONENTS", "-linux:pci", 0);
  keepCrowdInOneSession(job, site);
  return run(words);
}

} // namespace
} // namespace weft

int main(int argc, char **argv) {
  try {
    return weft::launch({argv + 1, argv + argc});
  } catch (const std::exception &error) {
    std::fprintf(stderr, "%s: %s (see %s --help)\n", WEFT_COMMAND, error.what(), WEFT_COMMAND);
    return 2;
  }
}
