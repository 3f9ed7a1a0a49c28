#include "openmp/borrower.h"

#include "openmp/shares.h"

#include <algorithm>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace weft {
namespace {

// A member starves for one to two of these. Each interrupts some rank, and through it those that
// wait for it, so the short one is used only for a while after a member has starved.
constexpr Nanoseconds watch_interval = 30 * millisecond;
constexpr Nanoseconds close_watch_interval = 5 * millisecond;
constexpr Nanoseconds close_watch_lasts = second;
// Members that have blocked each other once are likely to do it again.
constexpr Nanoseconds stay_at_home = millisecond;
// A lender that wakes may get its core only at the next yield.
constexpr unsigned looks_between_yields = 32;

cpu_set_t only(int cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
  return cpus;
}

// A helper that woke on the busy rank's core would have to wait for it.
cpu_set_t cpus_away_from(int home) {
  cpu_set_t cpus = cpus_of_job();
  if (CPU_COUNT(&cpus) > 1)
    CPU_CLR(home, &cpus);
  return cpus;
}

} // namespace

void Borrower::start() {
  has_started_ = true;
  crew_ = lending->new_crew(&desk_.demand);
  if (crew_ == nullptr)
    return;
  desk_.attended_at = now();
  const std::lock_guard guard(mutex_);
  add_helper();
}

void Borrower::add_helper() {
  try {
    std::thread(&Borrower::help, this, std::ref(helpers_.emplace_back())).detach();
  } catch (const std::system_error &error) {
    fatal("WEFT_LEND: cannot start a thread: %s; raise 'ulimit -u'", error.what());
  }
}

void Borrower::help(Helper &self) {
  pthread_setname_np(pthread_self(), "weft helper");
  self.thread = gettid();
  for (;;) {
    await_work(self);
    work(self);
  }
}

Nanoseconds Borrower::next_watch_after(Nanoseconds time) const {
  return time + (time < close_watch_until_ ? close_watch_interval : watch_interval);
}

void Borrower::await_work(Helper &self) {
  move(self, cpus_away_from(home_cpu_));
  const std::lock_guard attending(attending_);
  for (Nanoseconds next_watch = next_watch_after(now());;) {
    const std::uint32_t rings = desk_.bell;
    const Nanoseconds time = now();
    desk_.attended_at.store(time, std::memory_order_relaxed);
    {
      const std::lock_guard guard(mutex_);
      send_recalled_home();
      if (!take_up_loans(self) && time >= next_watch) {
        if (lending->has_starving_member(crew_) != 0) {
          assign(self, {});
          // On a crowded core, members often wait that long.
          close_watch_until_ = is_crowded_ ? 0 : time + close_watch_lasts;
        }
        next_watch = next_watch_after(time);
      }
      if (self.is_working) {
        if (std::ranges::all_of(helpers_, &Helper::is_working))
          add_helper();
        return;
      }
    }
    move(self, cpus_away_from(home_cpu_));
    futex_wait(desk_.bell, rings, std::max<Nanoseconds>(next_watch - time, 0));
  }
}

// Returns true if `self` has got one. Helpers that work at home come first.
bool Borrower::take_up_loans(Helper &self) {
  if (desk_.loans == 0)
    return false;
  for (const Desk *lender : desks_.all()) {
    const Loan loan{lender, lender->loan.load(std::memory_order_acquire), lender->lent_cpu};
    if (loan.number % 2 == 0 || lender->borrower != desk_.key ||
        std::ranges::any_of(helpers_, [&](const Helper &each) {
          return each.loan.lender == lender && each.loan.number == loan.number;
        }))
      continue;
    if (Counters *counters = member_.counters)
      counters->add(Counter::borrowed_cores, 1);
    const auto at_home = std::ranges::find_if(helpers_, [](const Helper &each) {
      return each.is_working && each.loan.lender == nullptr;
    });
    assign(at_home != helpers_.end() ? *at_home : self, loan);
    if (self.is_working)
      return true;
  }
  return false;
}

void Borrower::work(Helper &self) {
  Loan loan;
  bool has_had_loan = false;
  Nanoseconds worked_at = now();
  for (unsigned looks = 0, transfers = self.transfers - 1;;) {
    const bool is_over =
        loan.lender != nullptr ? !loan.lasts() : has_had_loan || now() - worked_at > stay_at_home;
    if (is_over || transfers != self.transfers.load(std::memory_order_relaxed)) {
      const std::lock_guard guard(mutex_);
      if (transfers == self.transfers)
        return end_work(self);
      transfers = self.transfers;
      loan = self.loan;
      has_had_loan |= loan.lender != nullptr;
      worked_at = now();
      if (has_had_loan)
        continue;
    }
    if (lending->carry(crew_) == kmp_lending_worked) {
      if (loan.lender == nullptr)
        worked_at = now();
    } else if (loan.lender == nullptr || ++looks % looks_between_yields == 0) {
      sched_yield();
    } else {
      cpu_relax();
    }
  }
}

void Borrower::account_for(Helper &helper) {
  const Nanoseconds time = now();
  if (Counters *counters = member_.counters; counters != nullptr && helper.loan.lender != nullptr)
    counters->add(Counter::helped_nanoseconds, time - helper.accounted_until);
  helper.accounted_until = time;
}

void Borrower::settle_accounts() {
  const std::lock_guard guard(mutex_);
  for (Helper &each : helpers_)
    account_for(each);
}

void Borrower::end_work(Helper &self) {
  account_for(self);
  --(self.loan.lender != nullptr ? abroad_ : at_home_);
  self.is_working = false;
  self.loan = {};
}

void Borrower::send_recalled_home() {
  for (Helper &each : helpers_)
    if (each.loan.lender != nullptr && !each.loan.lasts())
      assign(each, {});
}

void Borrower::assign(Helper &helper, const Loan &loan) {
  if (helper.is_working)
    end_work(helper);
  helper.is_working = true;
  helper.loan = loan;
  helper.accounted_until = now();
  ++helper.transfers;
  ++(loan.lender != nullptr ? abroad_ : at_home_);
  move(helper, only(loan.lender != nullptr ? loan.cpu : home_cpu_.load()));
}

// A refusal, as under a cpuset for each process, leaves it where it is, which costs only speed.
void Borrower::move(Helper &helper, const cpu_set_t &cpus) {
  if (!CPU_EQUAL(&helper.cpus, &cpus))
    sched_setaffinity(helper.thread, sizeof cpus, &(helper.cpus = cpus));
}

bool Borrower::has_helper_at_home() {
  static WEFT_THREAD_LOCAL unsigned calls = 0;
  if (abroad_.load(std::memory_order_relaxed) != 0 && ++calls % 64 == 0)
    if (const std::unique_lock guard{mutex_, std::try_to_lock})
      send_recalled_home();
  return at_home_.load(std::memory_order_relaxed) != 0;
}

} // namespace weft
