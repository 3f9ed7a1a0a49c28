#include "host/openmp_view.h"

#include "host/bridge.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <omp.h>
#include <string_view>

// What the compiler calls for a region whose if clause is false.
extern "C" int __kmpc_global_thread_num(void *location);
extern "C" void __kmpc_serialized_parallel(void *location, int thread);

namespace weft::ranks {
namespace {

// What each rank starts with.
struct {
  int threads, max_active_levels, dynamic;
} defaults;

constexpr int hidden_levels = 2;
int hidden_active_levels() { return omp_get_team_size(1) > 1; }

int level() { return omp_get_level() - hidden_levels; }
int active_level() { return omp_get_active_level() - hidden_active_levels(); }
int in_parallel() { return active_level() > 0; }

int ancestor_thread_num(int of_level) {
  return of_level < 0 ? -1 : omp_get_ancestor_thread_num(of_level + hidden_levels);
}
int team_size(int of_level) {
  return of_level < 0 ? -1 : omp_get_team_size(of_level + hidden_levels);
}

int max_active_levels() {
  const int levels = omp_get_max_active_levels();
  return levels == omp_get_supported_active_levels() ? levels : levels - hidden_active_levels();
}
void set_max_active_levels(int levels) {
  const int hidden = hidden_active_levels(), most = omp_get_supported_active_levels() - hidden;
  omp_set_max_active_levels(levels < 0 ? levels : std::min(levels, most) + hidden);
}
int nested() { return max_active_levels() > 1; }
void set_nested(int allowed) {
  set_max_active_levels(allowed ? omp_get_supported_active_levels() : 1);
}

// The other ranks still need the runtime. Its idle workers sleep anyway.
int pause_resource() { return level() > 0; }

template <auto function> auto by_reference(const int *argument) { return function(*argument); }

int threads_per_rank(int ranks) {
  const char *list = std::getenv("OMP_NUM_THREADS");
  const char *second = list ? std::strchr(list, ',') : nullptr;
  return std::max(1, second ? std::atoi(second + 1) : omp_get_num_procs() / ranks);
}

} // namespace

int prepare_openmp() {
  // Workers then stay with the rank that made them, and so do their threadprivate variables.
  kmp_set_defaults("KMP_HOT_TEAMS_MAX_LEVEL=8|KMP_HOT_TEAMS_MODE=1");
  const int ranks = omp_get_max_threads();
  defaults = {threads_per_rank(ranks), omp_get_max_active_levels(), omp_get_dynamic()};
  omp_set_dynamic(0);
  omp_set_max_active_levels(1);
  return ranks;
}

void enter_hidden_teams(void *rank_in_bridge) {
  for (int each = 0; each < hidden_levels; ++each)
    __kmpc_serialized_parallel(nullptr, __kmpc_global_thread_num(nullptr));
  ompx_mpi_adopt_rank(rank_in_bridge);
}

void reset_openmp_settings() {
  omp_set_num_threads(defaults.threads);
  omp_set_dynamic(defaults.dynamic);
  set_max_active_levels(defaults.max_active_levels);
  ompx_mpi_admit_guests();
}

bool is_in_serial_part() { return level() == 0 && !omp_in_explicit_task(); }

void *find_in_openmp_view(const char *name) {
  struct Forms {
    void *c, *fortran;
  };
  const auto same = [](auto *c) {
    return Forms{reinterpret_cast<void *>(c), reinterpret_cast<void *>(c)};
  };
  const auto both = [](auto *c, auto *fortran) {
    return Forms{reinterpret_cast<void *>(c), reinterpret_cast<void *>(fortran)};
  };
  static const std::map<std::string_view, Forms> view{
      {"omp_get_level", same(level)},
      {"omp_get_active_level", same(active_level)},
      {"omp_in_parallel", same(in_parallel)},
      {"omp_get_ancestor_thread_num", both(ancestor_thread_num, by_reference<ancestor_thread_num>)},
      {"omp_get_team_size", both(team_size, by_reference<team_size>)},
      {"omp_get_max_active_levels", same(max_active_levels)},
      {"omp_set_max_active_levels",
       both(set_max_active_levels, by_reference<set_max_active_levels>)},
      {"omp_get_nested", same(nested)},
      {"omp_set_nested", both(set_nested, by_reference<set_nested>)},
      {"omp_pause_resource", same(pause_resource)},
      {"omp_pause_resource_all", same(pause_resource)},
  };
  std::string_view key = name;
  const bool is_fortran = key.ends_with('_');
  key.remove_suffix(is_fortran);
  const auto found = view.find(key);
  return found == view.end() ? nullptr : is_fortran ? found->second.fortran : found->second.c;
}

} // namespace weft::ranks
