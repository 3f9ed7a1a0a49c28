#include "openmp/hooks.h"

#include "openmp/lending.h"
#include "openmp/waits.h"
#include "p2p/wait.h"
#include "runtime/region.h"

#include <dlfcn.h>

namespace weft {
namespace {

struct Clause {
  MPI_Comm parent;
  bool uniform;
  const char *where;
};

WEFT_THREAD_LOCAL Clause pushed_clause{};

void *team_fork(int size) {
  const Clause clause = pushed_clause;
  const CallSection section;
  try {
    // The fork does not know of an unchanged program's rank, which the team goes on driving.
    if (joined_rank != nullptr)
      joined_rank->share();
    Parent &parent = Parent::claim(clause.parent);
    open_region(parent, size, {Activation::Clause, clause.parent, clause.uniform, clause.where});
    return &parent;
  } catch (const std::exception &) {
    fatal("the region at %s: %s", clause.where, current_error().what());
  }
}

void *thread_enter(void *team, int thread_num) {
  auto &parent = *static_cast<Parent *>(team);
  Member &member = enter_region(parent, thread_num, parent.opener, false);
  act_as(&member);
  if (settings.lend) [[unlikely]]
    size_teams_for_lending(member);
  return &member;
}

void thread_leave(void *context) {
  auto *member = static_cast<Member *>(context);
  lingering = {member, false};
  for (;; member = member->outer_member()) {
    if (member->home.activation == Activation::Threadcomm)
      fatal("rank %d: its region ends without MPIX_Threadcomm_finish", member->team->rank);
    leave_region(*member);
    if (!member->is_stacked)
      return;
  }
}

void team_join(void *team) {
  for (auto *parent = static_cast<Parent *>(team); parent != nullptr;) {
    Parent *next = parent->next_in_team.load(std::memory_order_relaxed);
    if (next != nullptr)
      parent->next_in_team.store(nullptr, std::memory_order_relaxed);
    close_region(*parent);
    parent->open_entry.store(0, std::memory_order_relaxed);
    parent->release();
    parent = next;
  }
}

void context_switch(void *context) {
  act_as(context != nullptr ? static_cast<Member *>(context) : joined_rank);
  if (settings.counts()) [[unlikely]]
    note_context_switch();
}

void context_share(void * /*context*/) { share_current_ranks(); }

const char *library_of(const char *symbol) {
  Dl_info found{};
  const void *address = dlsym(RTLD_DEFAULT, symbol);
  return address != nullptr && dladdr(address, &found) != 0 ? found.dli_fname : "";
}

// The OpenMP runtime that gets the program's regions, if it is not the fork.
const char *foreign_runtime() {
  const std::string_view fork = library_of("kmp_hooks_register");
  for (const char *entry : {"__kmpc_fork_call", "GOMP_parallel"})
    if (const char *library = library_of(entry); *library != '\0' && library != fork)
      return library;
  return nullptr;
}

WEFT_COLD void require_fork_for_region(MPI_Comm parent, const char *where) {
  require_fork(format("the region at %s", where).c_str(), parent);
}

} // namespace

void connect_openmp() {
  static constexpr kmp_hooks_t hooks{team_fork,      thread_enter,   thread_leave,
                                     team_join,      context_switch, context_share,
                                     poll_in_openmp, begin_omp_sleep};
  auto *install =
      reinterpret_cast<kmp_hooks_register_t *>(dlsym(RTLD_DEFAULT, "kmp_hooks_register"));
  if (openmp != nullptr || install == nullptr || foreign_runtime() != nullptr)
    return;
  openmp = install(KMP_HOOKS_VERSION, &hooks);
  if (openmp == nullptr)
    return;
  if (settings.openmp_integration)
    run_tasks_in_waits();
  connect_lending();
}

void require_fork(const char *what, MPI_Comm parent) {
  require_running_mpi(what, parent);
  if (openmp == nullptr) [[unlikely]]
    connect_openmp(); // the program may have loaded it since
  if (openmp != nullptr) [[likely]]
    return;
  const char *foreign = foreign_runtime();
  fatal("%s: the OpenMP runtime in use%s%s is not the libomp fork of this Weft; link with weftcc, "
        "and check LD_PRELOAD and LD_LIBRARY_PATH",
        what, foreign != nullptr ? ", " : "",
        foreign != nullptr ? (foreign + std::string(",")).c_str() : "");
}

void push_clause(MPI_Comm parent, bool uniform, const char *where) {
  if (openmp == nullptr || process.stage != Stage::Running) [[unlikely]]
    require_fork_for_region(parent, where);
  pushed_clause = {parent, uniform, where};
  openmp->claim_next_team();
}

void share_current_ranks() {
  for (Member *member = current_member(); member != nullptr; member = member->outer_member())
    member->share();
}

} // namespace weft
