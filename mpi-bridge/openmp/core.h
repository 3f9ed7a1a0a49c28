// The core of a rank's thread, as something to lend to a busy rank of the node.
//
// The thread looks for a borrower while it waits, leaves the core at that one's desk, and sleeps.
// When its wait ends it recalls the core at once. It never waits for the helper there, which goes
// on elsewhere, so a loan cannot cause a deadlock.
#pragma once

#include "openmp/desk.h"
#include "openmp/time_account.h"

namespace weft {

class Core {
public:
  Core(Member &member, Desk &desk, TimeAccount &account)
      : member_(member), desk_(desk), account_(account) {}

  // For the rank's thread. Between close() and open() the core is not lent.
  void open();
  // Notes where the thread runs now, and returns that CPU.
  int locate();
  // For each turn of a wait that is worth lending. Returns whether the core is lent.
  bool offer(Nanoseconds time, Nanoseconds waited);

  void recall();

  // For any thread.
  bool is_lent() const { return desk_.loan.load(std::memory_order_relaxed) % 2 != 0; }
  void close();

private:
  Desk *choose_borrower(Nanoseconds time);
  bool is_loan_useful(Nanoseconds time);
  void lend_to(Desk &borrower);
  void end_loan();

  Member &member_;
  Desk &desk_;
  TimeAccount &account_;

  // The rank's thread's.
  int cpu_ = -1;
  Desks desks_;
  std::vector<std::pair<Desk *, unsigned>> candidates_; // with their beats
  Nanoseconds next_look_ = 0;

  std::mutex mutex_; // guards the rest, and the loan in the desk
  bool is_open_ = false;
  Desk *borrower_ = nullptr;
  unsigned borrowers_beat_ = 0;
  Nanoseconds lent_at_ = 0;
};

} // namespace weft
