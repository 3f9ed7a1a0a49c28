#include "openmp/lending.h"

#include "openmp/lender.h"
#include "openmp/shares.h"
#include "progress/wait_loop.h"
#include "runtime/region.h"

#include <dlfcn.h>

namespace weft {
namespace {

// Null while the thread runs a task of another rank.
Lender *current_lender() {
  Lender *lender = Lender::own();
  return lender != nullptr && &lender->member == current_member() ? lender : nullptr;
}

const char *name_of_wait(kmp_hooks_wait_t construct) {
  switch (construct) {
  case kmp_hooks_wait_barrier:
    return "omp barrier";
  case kmp_hooks_wait_taskgroup:
    return "omp taskgroup";
  case kmp_hooks_wait_join:
    return "end of region";
  default:
    return "omp taskwait";
  }
}

kmp_lending_advice_t idle_in_openmp(kmp_hooks_wait_t construct, const void *place) {
  Lender *const own = Lender::own();
  if (own == nullptr)
    return kmp_lending_keep;
  const bool shares_core = own->has_helper_at_home();
  // Only barriers can sleep, and the thread's own team may need it at any moment.
  const bool may_lend = (construct == kmp_hooks_wait_barrier || construct == kmp_hooks_wait_join) &&
                        !own->has_workers() && !shares_core;
  if (own == current_lender() &&
      own->idle({name_of_wait(construct), code_place(place) + construct, may_lend}))
    return kmp_lending_sleep;
  return shares_core ? kmp_lending_yield : kmp_lending_keep;
}

void start_lending_team(kmp_lending_team_t *team) {
  if (Lender *lender = Lender::own())
    lender->start_team(*team);
}

void end_lending_team(const kmp_lending_team_t *team) {
  if (Lender *lender = Lender::own(); lender != nullptr && team->own != 0)
    lender->end_team(*team);
}

class LendingObserver final : public IdleObserver, public RegionObserver {
  Advice idle(const void *wait) override {
    if (give_way()) {
      Lender::busy();
      return Advice::HasWorked;
    }
    Lender *const lender = current_lender();
    if (lender == nullptr)
      return Advice::GoOn;
    // One line of a wrapper makes calls for many callers, mostly at different depths of the stack.
    const CodePlace place = code_place(current_caller) ^ code_place(wait) << 16;
    const bool may_lend = !lender->has_helper_at_home();
    if (lender->idle({current_call != nullptr ? current_call : "MPI", place, may_lend}))
      return Advice::SleepNow;
    return lender->borrow_task() ? Advice::HasWorked : Advice::GoOn;
  }
  void busy() override { Lender::busy(); }
  bool give_way() override {
    return lending != nullptr && settings.lend && lending->give_way() != 0;
  }

  void on_enter(Member &member) override { Lender::enter(member); }
  void on_close(Member &member) override {
    if (member.lender != nullptr)
      member.lender->close();
  }
};

} // namespace

void connect_lending() {
  if (!settings.lend && !settings.counts())
    return;
  static constexpr kmp_lending_hooks_t hooks{idle_in_openmp, Lender::busy, start_lending_team,
                                             end_lending_team};
  auto *install =
      reinterpret_cast<kmp_lending_register_t *>(dlsym(RTLD_DEFAULT, "kmp_lending_register"));
  if (install != nullptr)
    lending = install(KMP_LENDING_VERSION, &hooks, settings.lend ? 1 : 0);
  if (lending == nullptr)
    fatal("WEFT_LEND, WEFT_STATS and WEFT_TRACE need the libomp fork of this Weft, but that of "
          "another is in use; check LD_PRELOAD and LD_LIBRARY_PATH");
}

void observe_waits_and_regions() {
  if (!(settings.lend && lending != nullptr) && !settings.counts())
    return;
  static constinit LendingObserver observer;
  idle_observer = &observer;
  region_observer = &observer;
}

void size_teams_for_lending(const Member &member) {
  if (Lender::own() != nullptr)
    lending->size_teams(lending_team_size(member));
}

void note_context_switch() {
  if (Lender *lender = current_lender())
    lender->account.stop_helping();
}

} // namespace weft
