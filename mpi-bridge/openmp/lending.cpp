#include "openmp/lending.h"

#include "base/machine.h"
#include "openmp/lender.h"
#include "p2p/wait.h"
#include "progress/wait_loop.h"
#include "runtime/region.h"

#include <dlfcn.h>

namespace weft {
namespace {

WEFT_THREAD_LOCAL Guest *this_guest = nullptr;
// Of the team that the thread has opened.
WEFT_THREAD_LOCAL Borrower *team_borrower = nullptr;

// Null while the thread runs a task of another rank.
Lender *current_lender() {
  Lender *lender = Lender::own();
  return lender != nullptr && &lender->member == current_member() ? lender : nullptr;
}

kmp_lending_advice_t advise(const IdleTurn &turn) {
  Lender *lender = current_lender();
  if ((lender != nullptr && lender->idle(turn)) ||
      (team_borrower != nullptr && team_borrower->is_crowded()))
    return kmp_lending_sleep;
  if (this_guest == nullptr)
    return kmp_lending_keep;
  if (Borrower *borrower = this_guest->borrower; this_guest->advice == kmp_lending_yield)
    borrower->give_back_if_unused();
  return this_guest->advice;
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
  // Only barriers can sleep.
  const bool may_lend = construct == kmp_hooks_wait_barrier || construct == kmp_hooks_wait_join;
  return advise({name_of_wait(construct), code_place(place) + construct, true, may_lend});
}

int choose_team_size(const kmp_lending_request_t *request) {
  Lender *lender = Lender::own();
  if (lender == nullptr)
    return request->least;
  team_borrower = &lender->borrower;
  return team_borrower->choose_size(*request, *current_member());
}

void start_lending_team(int size) {
  if (team_borrower != nullptr)
    team_borrower->start_team(size);
}

void end_lending_team() {
  if (team_borrower != nullptr)
    std::exchange(team_borrower, nullptr)->end_team();
}

void enter_as_guest(void *guest) {
  this_guest = static_cast<Guest *>(guest);
  if (this_guest != nullptr)
    this_guest->enter();
}

void dismiss_guest() {
  if (this_guest != nullptr)
    std::exchange(this_guest, nullptr)->dismiss();
}

void announce_queued_task() {
  if (Lender *lender = Lender::own())
    lender->announce_task();
}

class LendingObserver final : public IdleObserver, public RegionObserver {
  Advice idle(const void *wait, bool is_about_to_sleep) override {
    // One line of a wrapper makes calls for many callers, mostly at different depths of the stack.
    const CodePlace place = code_place(current_caller) ^ code_place(wait) << 16;
    const char *call = current_call != nullptr ? current_call : "MPI";
    if (advise({call, place, false, true, is_about_to_sleep}) == kmp_lending_sleep)
      return Advice::SleepNow;
    Lender *lender = is_about_to_sleep ? nullptr : current_lender();
    return lender != nullptr && lender->borrow_task() ? Advice::HasWorked : Advice::GoOn;
  }
  void busy() override { Lender::busy(); }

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
  static constexpr kmp_lending_hooks_t hooks{
      idle_in_openmp,   Lender::busy,   choose_team_size, start_lending_team,
      end_lending_team, enter_as_guest, dismiss_guest,    announce_queued_task};
  auto *install =
      reinterpret_cast<kmp_lending_register_t *>(dlsym(RTLD_DEFAULT, "kmp_lending_register"));
  if (install != nullptr)
    lending = install(KMP_LENDING_VERSION, &hooks, settings.lend ? 1 : 0);
  if (lending == nullptr)
    fatal("WEFT_LEND, WEFT_STATS and WEFT_TRACE need the libomp fork of this Weft, but that of "
          "another is in use; check LD_PRELOAD and LD_LIBRARY_PATH");
  static constinit LendingObserver observer;
  idle_observer = &observer;
  region_observer = &observer;
}

void admit_guests() {
  const Lender *lender = Lender::own();
  if (!settings.lend || lender == nullptr)
    return;
  const int cores = usable_cpu_count();
  const int ranks = lender->member.home.team_size;
  lending->admit_guests(std::max(cores, ranks), std::max(cores / ranks, 1));
}

void note_context_switch() {
  if (Lender *lender = current_lender())
    lender->account.stop_helping();
}

void note_sleep_in_openmp(void *sleeper) {
  if (Lender *lender = current_lender()) {
    lender->core.note_sleep_in_openmp(sleeper);
    lender->idle({name_of_wait(kmp_hooks_wait_barrier), 0, true, true, true});
  }
}

} // namespace weft
