// The teams that one rank's thread opens, and the cores that it has borrowed for them.
//
// A loan outlasts a team: the guest spins on the core, so that the next team starts as fast as any.
// A team whose size the program has fixed may have more guests than cores. Those stay at home, and
// if that leaves the team crowded, its threads sleep whenever they wait for each other.
#pragma once

#include "openmp/core.h"
#include "openmp/guest.h"
#include "openmp/history.h"

namespace weft {

class Borrower {
public:
  explicit Borrower(Core &own_core) : own_core_(own_core) {}

  static bool is_any_crowded() { return crowded_teams_.load(std::memory_order_relaxed) != 0; }

  // For the rank's thread, in this order. The team works for `client`.
  int choose_size(const kmp_lending_request_t &request, Member &client);
  void start_team(int size);
  void end_team();
  bool has_workers() const { return size_ > 1; }
  // The other cores of the process, nearest first.
  const std::vector<Core *> &neighbours();

  // For any thread.
  bool is_crowded() const { return is_crowded_.load(std::memory_order_relaxed); }
  // Moves a guest from home to the core, if the team is crowded.
  bool relieve_with(Core &core, const Offer &offer);
  // The lender needs its core.
  void give_back(Core &core);
  // Ends the loans if no team has come for a while.
  void give_back_if_unused();

private:
  struct Loan {
    Core *core;
    Guest *guest = nullptr;
    Nanoseconds since = 0; // of its work for the running team
  };

  bool is_too_small_to_share() const;
  void borrow(std::size_t wanted);
  bool take_over(Core &core, Borrower &holder);
  bool has_better_claim(const Core &core, const Borrower &holder) const;
  void place_guests();
  void seat_guest(Loan &loan, Guest &guest, Nanoseconds time);
  void update_crowding();
  template <class Condition> void release_loans_if(Condition condition);

  static inline constinit std::atomic<int> crowded_teams_ = 0;

  // The rank's thread's.
  Core &own_core_;
  kmp_lending_request_t request_{};
  int size_ = 0;
  int borrowed_ = 0;
  Nanoseconds started_ = 0;
  History<1> work_;
  unsigned small_teams_ = 0; // in a row
  std::vector<Core *> neighbours_;
  unsigned generation_ = 0;

  alignas(cache_line) std::mutex mutex_; // guards the rest
  std::vector<Loan> loans_;
  std::vector<Guest *> at_home_;
  Member *client_ = nullptr;
  bool is_running_ = false; // a team with guests
  Nanoseconds share_ = 0;   // the shortest wait that it has a use for
  cpu_set_t home_{};
  int spare_cores_ = 0;

  // Also read without the lock.
  alignas(cache_line) std::atomic<int> loan_count_ = 0;
  std::atomic<bool> is_crowded_ = false;
  std::atomic<Nanoseconds> unused_since_ = 0; // 0 from choose_size() to end_team()
};

} // namespace weft
