#include "openmp/lender.h"

#include "openmp/hooks.h"
#include "openmp/shares.h"

#include <limits>

namespace weft {
namespace {

constexpr Nanoseconds forever = std::numeric_limits<Nanoseconds>::max();
// Lending a core and getting it back take a good part of this.
constexpr Nanoseconds shortest_lent_wait = 100 * microsecond;
// A wait that has been long before may still be short this time.
constexpr Nanoseconds wait_before_offer = 10 * microsecond;
// A borrowed task that is blocked for longer may be waiting for its lender.
constexpr Nanoseconds patience_with_task = millisecond;

// A thread can outlast its region in a wait, while its Lender serves another thread.
struct Wait {
  Lender *lender = nullptr; // null while the thread is busy
  CodePlace place = 0;
  Nanoseconds began = 0;
  Nanoseconds expected = 0;
  bool has_seen_task = false;
  bool takes_tasks = false;
  CodePlace task = 0; // while it runs one that it has borrowed
};

WEFT_THREAD_LOCAL Lender *innermost_lender = nullptr;
WEFT_THREAD_LOCAL Wait open_wait;

} // namespace

Lender::Lender(Member &member) : member(member) {
  if (!settings.lend || lending == nullptr)
    return;
  desk_ = &Desk::make();
  core_ = std::make_unique<Core>(member, *desk_, account);
  borrower_ = std::make_unique<Borrower>(member, *desk_);
}

Lender *Lender::own() {
  Lender *const lender = innermost_lender;
  return lender != nullptr && lender->thread_.load(std::memory_order_relaxed) == thread_identity()
             ? lender
             : nullptr;
}

void Lender::enter(Member &member) {
  if (member.lender == nullptr)
    member.lender = new Lender(member);
  Lender &lender = *member.lender;
  lender.outer_ = own();
  innermost_lender = &lender;
  lender.thread_.store(thread_identity(), std::memory_order_relaxed);
  if (lender.core_) {
    lender.own_cpus_ = own_cpus_of(member);
    lender.borrower_->set_up(lender.own_cpus_ == 0);
    lender.core_->open();
  }
  lender.account.enter_region();
}

void Lender::close() {
  if (own() == this)
    innermost_lender = outer_;
  thread_.store(0, std::memory_order_relaxed);
  if (core_)
    core_->close();
  if (borrower_ && member.counters != nullptr)
    borrower_->settle_accounts();
  account.close_region();
}

void Lender::start_team(kmp_lending_team_t &team) {
  if (member.counters != nullptr && member.counters->timeline != nullptr)
    team.began = now();
  active_teams_ += team.size > 1 ? 1 : 0;
  team.own = std::max(own_cpus_, 1);
  if (!core_ || team.size == 1 || (team.size <= team.own && !borrower_->has_crew()))
    return;
  borrower_->note_team(team.size, core_->locate());
  team.crew = borrower_->crew();
}

void Lender::end_team(const kmp_lending_team_t &team) {
  active_teams_ -= team.size > 1 ? 1 : 0;
  if (team.began != 0 && current_member() == &member)
    member.counters->timeline->record(
        {EventKind::Team, team.location != nullptr ? team.location : "", team.began, now(),
         team.size, team.crew != nullptr ? desk_->loans.load() : 0});
}

bool Lender::idle(const IdleTurn &turn) {
  Wait &wait = open_wait;
  if (wait.task != 0)
    return false;
  if (wait.lender == nullptr) {
    wait = {this, turn.place, now(), waits_.longest_at(turn.place).value_or(forever)};
    account.wait(turn.what);
  }
  if (own_cpus_ == 0)
    return false;
  // A parked task needs the thread to poll for it.
  if (!turn.may_lend || lending->has_parked_tasks() != 0) {
    core_->recall();
    return false;
  }
  const Nanoseconds time = now();
  return time - wait.began >= wait_before_offer &&
         std::max(wait.expected, time - wait.began) >= shortest_lent_wait &&
         core_->offer(time, time - wait.began);
}

void Lender::busy() {
  Wait &wait = open_wait;
  if (wait.lender != nullptr) {
    if (wait.lender == own() && wait.lender->core_)
      wait.lender->core_->recall();
    if (wait.task == 0) {
      if (wait.takes_tasks)
        wait.lender->away_.reset();
      std::exchange(wait.lender, nullptr)->waits_.record(wait.place, now() - wait.began);
    }
  }
  Lender *lender = own();
  if (lender == nullptr)
    return;
  if (Member *rank = current_member();
      rank != &lender->member && rank != nullptr && &rank->home == &lender->member.home)
    lender->account.run_task_of(*rank);
  else
    lender->account.compute();
}

int Lender::accept_task(const void *code) {
  Wait &wait = open_wait;
  const Nanoseconds work = wait.lender->tasks_.longest_at(code_place(code)).value_or(0);
  if (work == forever || std::max(wait.expected, now() - wait.began) < work)
    return 0;
  // The task's rank may have ended this wait just before it made the task. So the wait gets another
  // look at its condition before the first task is taken.
  wait.has_seen_task = true;
  if (wait.takes_tasks)
    wait.task = code_place(code);
  return wait.takes_tasks ? 1 : 0;
}

bool Lender::borrow_task() {
  Wait &wait = open_wait;
  if (own_cpus_ == 0 || wait.lender != this || wait.task != 0 || core_->is_lent() ||
      lending->has_parked_tasks() != 0)
    return false;
  if (wait.has_seen_task && !std::exchange(wait.takes_tasks, true))
    away_.emplace();
  const char *call = current_call;
  const Nanoseconds start = now();
  const bool started = lending->borrow_task(accept_task) != 0;
  if (started) {
    const bool finished = wait_for_borrowed_task();
    tasks_.record(wait.task, finished ? now() - start : forever);
    current_call = call;
    account.wait(call);
  }
  wait.task = 0;
  return started;
}

// Otherwise its rank would have to wait until this thread next waits.
bool Lender::wait_for_borrowed_task() {
  const Nanoseconds deadline = now() + patience_with_task;
  for (Backoff backoff; lending->has_parked_tasks() != 0; backoff.pause()) {
    if (now() > deadline)
      return false;
    progress(member.main);
    openmp->run_tasks(nullptr);
  }
  return true;
}

} // namespace weft
