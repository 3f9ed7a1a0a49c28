#include "openmp/lender.h"

#include "openmp/hooks.h"
#include "p2p/wait.h"
#include "progress/wait_loop.h"

#include <limits>

namespace weft {
namespace {

constexpr Nanoseconds forever = std::numeric_limits<Nanoseconds>::max();
// A shorter wait is over before a guest could have woken.
constexpr Nanoseconds wait_before_offer = 5 * microsecond;
// libomp would spin for much longer, although others need the core.
constexpr Nanoseconds spin_on_shared_core = 100 * microsecond;
// A borrowed task that is blocked for longer may be waiting for its lender.
constexpr Nanoseconds patience_with_task = millisecond;

// A thread can outlast its region in a wait, while its Lender serves another thread.
struct Wait {
  Lender *lender = nullptr; // null while the thread is busy
  CodePlace place = 0;
  Nanoseconds began = 0;
  Nanoseconds expected = 0;
  bool has_offered = false;
  bool has_seen_task = false;
  bool takes_tasks = false;
  CodePlace task = 0; // while it runs one that it has borrowed
};

WEFT_THREAD_LOCAL Lender *innermost_lender = nullptr;
WEFT_THREAD_LOCAL Wait open_wait;

} // namespace

Lender *Lender::own() {
  return innermost_lender != nullptr && innermost_lender->core.is_mine() ? innermost_lender
                                                                         : nullptr;
}

void Lender::enter(Member &member) {
  if (member.lender == nullptr)
    member.lender = new Lender(member);
  Lender &lender = *member.lender;
  lender.outer_ = own();
  innermost_lender = &lender;
  lender.core.open();
  lender.account.enter_region();
}

void Lender::close() {
  if (own() == this)
    innermost_lender = outer_;
  core.close();
  account.close_region();
}

bool Lender::idle(const IdleTurn &turn) {
  Wait &wait = open_wait;
  if (wait.task != 0)
    return false;
  if (wait.lender == nullptr) {
    wait = {this, turn.place, now(), waits_.longest_at(turn.place).value_or(forever)};
    account.wait(turn.what);
  }
  if (!settings.lend || !turn.may_lend || borrower.has_workers())
    return false;
  if (!wait.has_offered) {
    // A parked task needs the thread to poll for it.
    if ((!turn.is_about_to_sleep && now() - wait.began < wait_before_offer) ||
        lending->has_parked_tasks() != 0)
      return false;
    wait.has_offered = true;
    core.offer({wait.began, wait.expected, turn.is_in_openmp});
  }
  core.beat();
  return core.is_lent() ||
         (turn.is_in_openmp && must_share_core() && now() - wait.began > spin_on_shared_core);
}

void Lender::busy() {
  Wait &wait = open_wait;
  if (wait.lender != nullptr) {
    if (std::exchange(wait.has_offered, false))
      wait.lender->core.recall();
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
  if (work == forever || !is_long_enough(wait.began, wait.expected, work))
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
  if (!settings.lend || wait.lender != this || wait.task != 0 || core.is_lent() ||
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
    progress(member);
    openmp->run_tasks(nullptr);
  }
  return true;
}

void Lender::announce_task() {
  if (Core::offers() == 0)
    return;
  for (Core *other : borrower.neighbours())
    if (&other->member.home == &member.home && other->is_free() && other->sleeps_in_mpi())
      return other->member.wake();
}

} // namespace weft
