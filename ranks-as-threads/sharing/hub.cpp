// The hub's main: starts MPI, and supervises ranks that share its address space.

#include "base/error.h"
#include "early_strings.h"
#include "function_table.h"
#include "sharing/hub_threads.h"
#include "sharing/launch.h"
#include "supervisor/supervisor.h"

#include <deque>
#include <fstream>
#include <mpi.h>
#include <sys/auxv.h>

namespace weft::ranks {
namespace {

// What a rank maps after its start: its heap and threads, or as much as Python with SciPy.
constexpr std::size_t later_mappings = 200, mappings_of_plugins = 2000;

std::size_t mapping_limit() {
  std::size_t limit = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> limit;
  return limit;
}

bool is_traced() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "TracerPid:") {
  }
  return status >> word && word != "0";
}

bool is_limited(int resource) {
  rlimit limit{};
  return getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;
}

const char *obstacle_to_sharing(Hub &hub) {
  const Bootstrap &bootstrap = *hub.bootstrap;
  const std::size_t for_rank =
      bootstrap.mappings + (bootstrap.opens_libraries ? mappings_of_plugins : later_mappings);
  if (const char *obstacle = weft_obstacle_to_sharing())
    return obstacle;
  if (is_traced())
    return "a debugger is attached";
  if (is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
    return "`ulimit -v` or `ulimit -d` would count all ranks together";
  if (count_mappings() + bootstrap.origin.ranks * for_rank > mapping_limit())
    return "one address space could run out of mappings (vm.max_map_count)";
  if (!prepare_threads(hub))
    return "the MPI library has many thread-local variables, as with a GPU's runtime";
  return nullptr;
}

class SharingRanks final : public Supervisor {
public:
  SharingRanks(const Hub &hub, PmiRelay &relay, RankNumbers numbers)
      : Supervisor(relay, numbers.first,
                   plan_ranks(hub.bootstrap->origin.ranks, numbers,
                              with_tls_room(hub.bootstrap->origin), nullptr)),
        hub_(hub) {}

private:
  struct Start {
    const SharingRanks &supervisor;
    RankLink rank_link;
    std::optional<Loader> loader;
  };

  static char **with_tls_room(const Origin &origin) {
    const char *others = value_in(origin.environment, "LD_PRELOAD");
    return changed(origin.environment,
                   {formatted("LD_PRELOAD=%s/weft/preload/libweft-tls-room.so%s%s",
                              origin.libraries, others ? ":" : "", others ? others : "")});
  }

  static int run_rank(void *given) {
    const Start &start = *static_cast<Start *>(given);
    start.supervisor.enter(start.rank_link.index);
    start.loader->enter(); // NOLINT(bugprone-unchecked-optional-access): start() has made it
  }

  pid_t start(int index, char **environment) override {
    const Bootstrap &bootstrap = *hub_.bootstrap;
    const Origin &origin = bootstrap.origin;
    Start &start =
        starts_.emplace_back(*this, RankLink{&hub_, index, 0, {}, {}, {}, {}, 0, nullptr});
    // With the loader as the program, each copy knows its own directory.
    start.loader.emplace(
        LoaderPlan{bootstrap,
                   index + 1,
                   nullptr,
                   joined({bootstrap.interpreter, "--argv0", origin.arguments[0], origin.path},
                          origin.arguments + 1),
                   environment,
                   {at_rank_link, {reinterpret_cast<std::uintptr_t>(&start.rank_link)}}});
    start.rank_link.first_break = start.loader->lowest_free;
    add_rank_link(start.rank_link);
    return clone(run_rank, start.loader->stack, CLONE_VM | SIGCHLD, &start);
  }

  // A rank that has replaced its program starts an MPI of its own.
  RankPhase phase_of(int index) const override {
    const RankPhase phase = weft_rank_phase(index);
    return phase != RankPhase::BeforeInit ? phase : Supervisor::phase_of(index);
  }

  void explain_failure(int rank, int signal) const override {
    if (signal != 0)
      print_message(
          format("rank %d has received SIG%s (%s)", rank, sigabbrev_np(signal), strsignal(signal)));
    if (count_mappings() + later_mappings > mapping_limit())
      print_message("the ranks have used up vm.max_map_count; raise it, or run them as ordinary "
                    "processes, with 'weftexec -processes' or 'weftrun -t 1'");
  }

  const Hub &hub_;
  std::deque<Start> starts_;
};

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT int weft_run_hub() {
  static FunctionTable functions;
  static Hub hub{};
  hub.bootstrap = reinterpret_cast<const Bootstrap *>(getauxval(at_bootstrap));
  if (!hub.bootstrap)
    refuse("weft-hub is a part of weftrun; see weftrun --help");
  const Origin &origin = hub.bootstrap->origin;
  if (const char *obstacle = obstacle_to_sharing(hub))
    start_ordinary_processes(origin, obstacle);
  show_to_debuggers(*hub.bootstrap, _r_debug);
  functions.fill(RTLD_DEFAULT, RTLD_DEFAULT);
  hub.functions = functions.entries;
  hub.constants[0] = MPI_UNWEIGHTED;
  hub.constants[1] = MPI_WEIGHTS_EMPTY;
  hub.constants[2] = MPI_T_PVAR_ALL_HANDLES;
  hub.join_rank = weft_join_rank;
  hub.has_started_mpi = [](int index) {
    return weft_rank_phase(index) != weft::RankPhase::BeforeInit;
  };

  PmiRelay relay(origin.ranks);
  const int status =
      SharingRanks(hub, relay, weft_start_ranks(origin.ranks, origin.arguments)).run();
  MPI_Finalize();
  return status;
}
