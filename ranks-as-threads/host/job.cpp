// The host's main: starts MPI, opens a team with a thread for each rank, and runs a rank on each.

#include "host/bridge.h"
#include "host/control_block.h"
#include "host/openmp_view.h"
#include "host/rank.h"
#include "host/signals.h"
#include "host/stopping.h"
#include "loader/launch.h"
#include "loader/linkage.h"
#include "stub_lists.h"

#include <cstring>
#include <fstream>
#include <ompx_mpi.h>
#include <sched.h>
#include <sys/auxv.h>

namespace weft::ranks {
namespace {

Host host;

// The library is linked with -z initfirst, so this comes before any malloc.
[[gnu::constructor(101)]] void begin() {
  give_up_program_break();
  origin = reinterpret_cast<const Origin *>(getauxval(at_origin));
  if (!origin)
    refuse("this is a part of weftrun; see weftrun --help");
}

void *const *find_functions() {
  auto &functions = *new std::vector<void *>;
  for (const char *name = function_names; *name; name += std::strlen(name) + 1) {
    void *replacement = find_in_openmp_view(name);
    functions.push_back(replacement ? replacement : dlsym(RTLD_DEFAULT, name));
    if (!functions.back())
      refuse("the MPI library in use lacks %s; check LD_LIBRARY_PATH", name);
  }
  return functions.data();
}

void check_room_for(std::size_t ranks) {
  std::size_t limit = 0;
  if (std::ifstream("/proc/sys/vm/max_map_count") >> limit && ranks * origin->mappings > limit)
    refuse("%zu ranks of %s need over %zu memory mappings, and vm.max_map_count allows a process "
           "%zu; use more processes with fewer threads",
           ranks, origin->path, ranks * origin->mappings, limit);
}

void take_seat(Rank &rank) {
  Seat &seat = rank.seat;
  PMPI_Comm_rank(MPI_COMM_WORLD, &seat.world_rank);
  PMPI_Comm_size(MPI_COMM_WORLD, &seat.world_size);
  // The first rank keeps the directory that its earlier threads use.
  seat.has_own_directory = seat.index == 0 || unshare(CLONE_FS) == 0;
  if (seat.index != 0 && seat.has_own_directory && origin->directory && chdir(origin->directory))
    refuse("cannot return to %s: %s", origin->directory, std::strerror(errno));
  if (const char *lends = std::getenv("WEFT_LEND"); lends && *lends == '1')
    seat.has_own_directory = false;
  take_first_thread(rank);
  ompx_mpi_begin_rank();
}

[[noreturn]] void start_program(const Rank &rank) {
  if (rank.seat.index == 0) {
    set_thread_pointer(origin->thread_pointer);
    origin->resume(rank.seat);
  }
  // With the loader as the program, each copy knows its own directory.
  std::vector<char *> arguments{const_cast<char *>(origin->interpreter),
                                const_cast<char *>(origin->path)};
  for (char **each = origin->arguments + 1; *each; ++each)
    arguments.push_back(*each);
  arguments.push_back(nullptr);
  // The host's stack has the highest place.
  launch({*origin, static_cast<std::size_t>(rank.seat.index) - 1, local_ranks().size(), nullptr,
          arguments.data(), origin->environment, &rank.seat});
}

void run_team(int count) {
  ompx_mpi_push_clause(MPI_COMM_WORLD, 0, "main");
#pragma omp parallel num_threads(count)
  {
    if (omp_get_num_threads() != count)
      refuse("OpenMP gave %d of the %d threads; check OMP_THREAD_LIMIT", omp_get_num_threads(),
             count);
    Rank &rank = local_ranks()[omp_get_thread_num()];
    take_seat(rank);
    // No rank may change directory while another still shares it.
#pragma omp barrier
#pragma omp single
    prepare_signals(host);
    // A team of one, for the program's orphaned constructs to bind to.
#pragma omp parallel if (false)
    {
      reset_openmp_settings();
      rank.ending.run([&] { start_program(rank); });
    }
  }
}

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT int weft_run_host(int count, char **arguments) {
  join_debugger_list(*origin);
  prepare_control_blocks(host);
  host.ranks = prepare_openmp();
  check_room_for(host.ranks);
  host.functions = find_functions();
  host.end = [](Program &program, int status) { program.rank->ending.end(*program.rank, status); };
  host.is_last_thread = is_last_thread;
  for (int index = 0; index < host.ranks; ++index) {
    Rank &rank = local_ranks().emplace_back();
    rank.seat = {&host, &rank, index, -1, 0, false};
  }
  start_process_mpi(&count, &arguments);
  prepare_threads(host);
  ompx_mpi_on_failure([] { write_unfinished_lines({true, true}); });
  run_team(host.ranks);
  return conclude_job();
}
