// The helpers of one rank: threads that carry the guests of its teams (see kmp_lending.h).
//
// One helper at a time attends the rank's desk. It goes to work on a core that a lender has left
// there, and the next takes its place. It also works at home, on the rank's own core, if a member
// starves because the others are blocked outside OpenMP or compute for long. So a team never
// depends on a loan.
#pragma once

#include "openmp/desk.h"
#include "openmp/watch.h"
#include "runtime/parent.h"

#include <deque>
#include <mutex>

namespace weft {

// Null unless the fork is in use, and WEFT_LEND, WEFT_STATS or WEFT_TRACE is set.
inline constinit const kmp_lending_services_t *lending = nullptr;

class Borrower {
public:
  Borrower(Member &member, Desk &desk) : member_(member), desk_(desk) {}

  // For the rank's thread, before a team with guests. Null if they cannot be carried.
  kmp_crew_t *crew() {
    if (!has_started_) [[unlikely]]
      start();
    return crew_;
  }
  bool has_crew() const { return crew_ != nullptr; }
  void set_up(bool is_crowded) { watch_.set_up(is_crowded); }
  void note_team(int size, int home_cpu) {
    home_cpu_.store(home_cpu, std::memory_order_relaxed);
    if (size > largest_team_.load(std::memory_order_relaxed))
      largest_team_ = size;
  }

  // For a member of the team that has nothing to do. Takes helpers off cores that have been
  // recalled, and returns whether one needs the rank's own.
  bool has_helper_at_home();

  // For any thread. Brings the rank's counters up to date.
  void settle_accounts();

private:
  struct Loan {
    const Desk *lender = nullptr;
    std::uint64_t number = 0;
    int cpu = 0;

    bool lasts() const { return lender->loan.load(std::memory_order_relaxed) == number; }
  };

  struct Helper {
    pid_t thread = 0;
    bool is_working = false;
    Loan loan;                           // without a lender, it works at home
    std::atomic<unsigned> transfers = 0; // changes with `loan`; also read without the lock
    cpu_set_t cpus{};
    Nanoseconds accounted_until = 0;
  };

  void start();
  void add_helper();
  [[noreturn]] void help(Helper &self);
  cpu_set_t cpus_for_watching() const;
  void await_work(Helper &self);
  bool take_up_loans(Helper &self);
  void work(Helper &self);
  void end_work(Helper &self);
  void account_for(Helper &helper);
  void send_recalled_home();
  void assign(Helper &helper, const Loan &loan);
  static void move(Helper &helper, const cpu_set_t &cpus);

  Member &member_;
  Desk &desk_;
  bool has_started_ = false;
  kmp_crew_t *crew_ = nullptr;
  std::atomic<int> home_cpu_ = 0, largest_team_ = 0;

  alignas(cache_line) std::mutex attending_; // guards these two
  Desks desks_;
  Watch watch_;

  std::mutex mutex_; // guards the helpers, and changes of the counts
  std::deque<Helper> helpers_;
  alignas(cache_line) std::atomic<int> abroad_ = 0;
  std::atomic<int> at_home_ = 0;
};

} // namespace weft
