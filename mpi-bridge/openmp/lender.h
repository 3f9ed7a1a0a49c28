// What the thread of one rank does with the time in which it waits: it accounts for it, and under
// WEFT_LEND it runs other ranks' tasks or offers its core. Only that thread calls it, but for
// close().
#pragma once

#include "openmp/borrower.h"

namespace weft {

struct IdleTurn {
  const char *what; // the MPI function or the OpenMP construct
  CodePlace place;
  bool is_in_openmp;
  bool may_lend;
  bool is_about_to_sleep = false;
};

class Lender {
public:
  explicit Lender(Member &member) : member(member) {}

  // That of the calling thread's innermost rank, or null.
  static Lender *own();

  static void enter(Member &member);
  void close();

  // Returns whether the thread should sleep.
  bool idle(const IdleTurn &turn);
  // In a wait in MPI, after idle(). Returns whether a task ran.
  bool borrow_task();
  // The calling thread has found something to do, as the current rank.
  static void busy();

  // Lets a sleeping rank of the same team know that there is a task to borrow.
  void announce_task();

  Member &member;
  TimeAccount account{member};
  Borrower borrower{core};
  Core core{member, account, borrower};

private:
  static int accept_task(const void *code);
  bool wait_for_borrowed_task();

  Lender *outer_ = nullptr;
  // While it runs borrowed tasks, the progress thread moves the rank's messages.
  std::optional<BlockedOutside> away_;
  History<4> waits_;
  History<1> tasks_;
};

} // namespace weft
