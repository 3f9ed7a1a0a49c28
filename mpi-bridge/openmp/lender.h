// What the thread of one rank does with the time in which it waits: it accounts for it, and under
// WEFT_LEND it runs other ranks' tasks or lends its core. Only that thread calls it, but for
// close().
#pragma once

#include "openmp/borrower.h"
#include "openmp/core.h"
#include "openmp/history.h"
#include "p2p/wait.h"

namespace weft {

struct IdleTurn {
  const char *what; // the MPI function or the OpenMP construct
  CodePlace place;
  bool may_lend;
};

class Lender {
public:
  explicit Lender(Member &member);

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

  // For the teams that the thread opens. See kmp_lending.h.
  void start_team(kmp_lending_team_t &team);
  void end_team(const kmp_lending_team_t &team);
  bool has_workers() const { return active_teams_ != 0; }
  bool has_helper_at_home() { return borrower_ && borrower_->has_helper_at_home(); }

  Member &member;
  TimeAccount account{member};

private:
  static int accept_task(const void *code);
  bool wait_for_borrowed_task();

  std::atomic<std::uintptr_t> thread_ = 0; // from enter() to close()
  Lender *outer_ = nullptr;
  int own_cpus_ = 0; // 0 if it does not lend
  int active_teams_ = 0;
  // All three only under WEFT_LEND.
  Desk *desk_ = nullptr;
  std::unique_ptr<Core> core_;
  std::unique_ptr<Borrower> borrower_;
  // While it runs borrowed tasks, the progress thread moves the rank's messages.
  std::optional<BlockedOutside> away_;
  History<4> waits_;
  History<1> tasks_;
};

} // namespace weft
