#include "openmp_view.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <omp.h>

namespace weft::ranks {
namespace {

// What each rank starts with.
struct {
  int threads, max_active_levels, dynamic;
} defaults;

int level() { return omp_get_level() - hidden_teams.all; }
int active_level() { return omp_get_active_level() - hidden_teams.active; }
int in_parallel() { return active_level() > 0; }

int ancestor_thread_num(int of_level) {
  return of_level < 0 ? -1 : omp_get_ancestor_thread_num(of_level + hidden_teams.all);
}
int team_size(int of_level) {
  return of_level < 0 ? -1 : omp_get_team_size(of_level + hidden_teams.all);
}

int max_active_levels() {
  const int levels = omp_get_max_active_levels();
  return levels == omp_get_supported_active_levels() ? levels : levels - hidden_teams.active;
}
void set_max_active_levels(int levels) {
  const int most = omp_get_supported_active_levels() - hidden_teams.active;
  omp_set_max_active_levels(levels < 0 ? levels : std::min(levels, most) + hidden_teams.active);
}
int nested() { return max_active_levels() > 1; }
void set_nested(int allowed) {
  set_max_active_levels(allowed ? omp_get_supported_active_levels() : 1);
}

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

void hide_enclosing_teams() {
  hidden_teams = {omp_get_level(), omp_get_active_level()};
  omp_set_num_threads(defaults.threads);
  omp_set_dynamic(defaults.dynamic);
  set_max_active_levels(defaults.max_active_levels);
}

void bind_openmp_view(Image &image) {
  image.rebind("omp_get_level", level);
  image.rebind("omp_get_active_level", active_level);
  image.rebind("omp_in_parallel", in_parallel);
  image.rebind("omp_get_ancestor_thread_num", ancestor_thread_num);
  image.rebind("omp_get_team_size", team_size);
  image.rebind("omp_get_max_active_levels", max_active_levels);
  image.rebind("omp_set_max_active_levels", set_max_active_levels);
  image.rebind("omp_get_nested", nested);
  image.rebind("omp_set_nested", set_nested);
}

} // namespace weft::ranks
