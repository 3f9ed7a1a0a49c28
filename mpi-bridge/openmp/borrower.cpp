#include "openmp/borrower.h"

#include "openmp/shares.h"

#include <algorithm>
#include <sys/prctl.h>
#include <system_error>
#include <thread>
#include <unistd.h>

namespace weft {
namespace {

// Members that have blocked each other once are likely to do it again.
constexpr Nanoseconds stay_at_home = millisecond;
// A lender that wakes may get its core only at the next yield.
constexpr unsigned looks_between_yields = 32;

cpu_set_t only(int cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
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
  prctl(PR_SET_TIMERSLACK, microsecond);
  for (;;) {
    await_work(self);
    work(self);
  }
}

// A helper that woke on the busy rank's core would mostly disturb it, or have to wait for it.
cpu_set_t Borrower::cpus_for_watching() const {
  cpu_set_t cpus = cpus_of_job();
  if (watch_.cuts_slices() || CPU_COUNT(&cpus) == 1)
    return only(home_cpu_);
  CPU_CLR(home_cpu_, &cpus);
  return cpus;
}

void Borrower::await_work(Helper &self) {
  move(self, cpus_for_watching());
  const std::lock_guard attending(attending_);
  for (;;) {
    const std::uint32_t rings = desk_.bell;
    const Nanoseconds time = now();
    desk_.attended_at.store(time, std::memory_order_relaxed);
    {
      const std::lock_guard guard(mutex_);
      send_recalled_home();
      // With a helper for each member, those that starve only wait for theirs to get the core.
      if (!take_up_loans(self) && time >= watch_.next_look() &&
          watch_.look(time, lending->has_starving_member(crew_) != 0, at_home_ != 0) &&
          at_home_ + abroad_ < largest_team_)
        assign(self, {});
      if (self.is_working) {
        if (std::ranges::all_of(helpers_, &Helper::is_working))
          add_helper();
        return;
      }
    }
    move(self, cpus_for_watching());
    futex_wait(desk_.bell, rings, std::max<Nanoseconds>(watch_.next_look() - time, 0));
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
      // It would otherwise stay from one region to the next.
      if (loan.lender == nullptr && watch_.wants_core_alone(worked_at))
        worked_at = 0;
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
