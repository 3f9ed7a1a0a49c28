#include "stubs/start.h"

#include "base/team_size.h"
#include "early_strings.h"
#include "linkage.h"
#include "origin.h"
#include "sharing/rank.h"
#include "stubs/inspection.h"
#include "stubs/openmp_runtime.h"

#include <cstdlib>
#include <cstring>
#include <string_view>
#include <sys/auxv.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

const char *ordinary_because;

long first_number_of(const char *list) { return list ? std::strtol(list, nullptr, 10) : 0; }

// What a recompiled program would take for more than a plain process.
bool counts_ranks(const char *threads) {
  return threads && (first_number_of(threads) > 1 || std::strchr(threads, ','));
}

void stop_preloading(char **environment) {
  char *const list = value_in(environment, "LD_PRELOAD");
  char *kept = list;
  for (const char *entry = list; entry && *entry;) {
    const std::string_view path(entry, strchrnul(entry, ':'));
    entry += path.size() + (entry[path.size()] == ':');
    if (path.ends_with("/libweft-ranks.so") || path.find("/weft/preload/") != path.npos)
      continue;
    if (kept != list)
      *kept++ = ':';
    kept = static_cast<char *>(std::memmove(kept, path.data(), path.size())) + path.size();
  }
  if (kept != list)
    *kept = '\0';
  else if (list)
    remove_from(environment, "LD_PRELOAD");
}

// Then even a single rank needs a supervisor, which numbers it as the others do.
bool has_unlike_processes(char **environment) { return value_in(environment, "WEFT_RANKS_JOB"); }

// mpiexec does not tell whether it has given the others more ranks. It makes a session of each.
bool is_one_of_mpiexecs_processes(char **environment) {
  return value_in(environment, "MPI_LOCALNRANKS") && value_in(environment, "PMI_FD") &&
         first_number_of(value_in(environment, "PMI_SIZE")) > 1 && getsid(0) == getpid();
}

[[noreturn]] void become_ranks(long count, char **arguments, char **environment) {
  require_mpich_abi();
  const Origin origin{static_cast<int>(count), program_path(), arguments,
                      changed(environment, {"WEFT_RANKS=1", "WEFT_RANKS_JOB"}),
                      weft_library_directory()};
  if (const char *job = value_in(environment, "WEFT_RANKS_JOB");
      job && std::strcmp(job, "mixed") == 0)
    start_ordinary_processes(origin, "the job has several programs");
  if (const char *obstacle = obstacle_to_sharing(origin.path))
    start_ordinary_processes(origin, obstacle);
  start_hub(origin);
}

void start_recompiled(char **arguments, char **environment) {
  const char *threads = value_in(environment, "OMP_NUM_THREADS");
  // A spawned process has inherited the variable from a job of another shape.
  if (value_in(environment, "PMI_SPAWNED") || !starts_mpi())
    return;
  if (!threads) {
    if (is_one_of_mpiexecs_processes(environment))
      become_ranks(1, arguments, environment);
    return;
  }
  const bool lends_under_weftrun =
      value_in(environment, default_team_size_variable) && value_in(environment, "WEFT_THREADS");
  if (!counts_ranks(threads) && !has_unlike_processes(environment) && !lends_under_weftrun) {
    if (value_in(environment, "WEFT_THREADS")) // then weftrun has set it, and meant the ranks
      remove_from(environment, "OMP_NUM_THREADS");
    else if (is_one_of_mpiexecs_processes(environment))
      become_ranks(1, arguments, environment);
    return;
  }
  const long count = first_number_of(threads);
  if (count < 1 || count > max_ranks_in_process)
    refuse("OMP_NUM_THREADS is '%s', but must start with a number of ranks from 1 to %d", threads,
           max_ranks_in_process);
  if (count > 1 && !value_in(environment, "PMI_RANK") && !value_in(environment, "PMIX_RANK")) {
    const char *launcher = formatted("%s/../bin/weftrun", weft_library_directory());
    const auto *program = reinterpret_cast<const char *>(getauxval(AT_EXECFN));
    run(launcher, joined({launcher, "-n", "1", "-bind-to", "none", "--", program}, arguments + 1),
        environment);
  }
  const char *inner = std::strchr(threads, ',');
  char **const own = changed(
      environment, {"WEFT_RANKS=1", formatted("WEFT_THREADS=%ld", count),
                    inner ? formatted("OMP_NUM_THREADS=%s", inner + 1) : "OMP_NUM_THREADS"});
  if (count == 1 && !has_unlike_processes(environment) &&
      (value_in(environment, "WEFT_THREADS") || !is_one_of_mpiexecs_processes(environment)))
    run(program_path(), arguments, own);
  become_ranks(count, arguments, own);
}

// In place, because the C library has yet to start. Programs such as LAMMPS read the variable.
void apply_default_team_size(char **environment) {
  const char *size = value_in(environment, default_team_size_variable);
  if (!size || value_in(environment, "OMP_NUM_THREADS"))
    return;
  while (*environment + std::strlen(default_team_size_variable) + 1 != size)
    ++environment;
  *environment = formatted("OMP_NUM_THREADS=%s", size);
}

// The library is linked with -z initfirst, so this comes before all other constructors.
[[gnu::constructor]] void start(int /*count*/, char **arguments, char **environment) {
  start_sanitizer();
  check_openmp_runtime(arguments, environment);
  const char *ranks = value_in(environment, "WEFT_RANKS");
  if (!ranks)
    return start_recompiled(arguments, environment);
  if (first_number_of(ranks) > 1 || has_unlike_processes(environment))
    become_ranks(first_number_of(ranks), arguments, environment);
  ordinary_because = value_in(environment, "WEFT_RANKS_NOTE");
  link_to_hub();
  // Any other program may be a script or a tool, which has yet to start the rank's program.
  if (starts_mpi() || is_python()) {
    apply_default_team_size(environment);
    clean_environment(environment);
  }
}

} // namespace

void clean_environment(char **environment) {
  stop_preloading(environment);
  remove_from(environment, "WEFT_RANKS_NOTE");
  // If the program runs itself again, the size of its teams must not pass for a number of ranks.
  if (!is_recompiled() || !counts_ranks(value_in(environment, "OMP_NUM_THREADS")))
    remove_from(environment, "WEFT_RANKS");
}

const char *why_ordinary_process() { return ordinary_because; }

} // namespace weft::ranks
