// Ends a job in which a process never starts MPI, or does not run Weft. Either would hang it.
#pragma once

#include "host/launcher.h"

#include <csignal>
#include <ctime>

namespace weft::host {

// Spans MPICH's MPI_Init. Under WEFT_TIMEOUT, it ends the process if that takes too long.
class StartDeadline {
public:
  StartDeadline();
  ~StartDeadline();
  StartDeadline(const StartDeadline &) = delete;
  StartDeadline &operator=(const StartDeadline &) = delete;

private:
  bool is_set_ = false;
  timer_t timer_{};
  struct sigaction previous_{};
};

// Silence cannot tell a process without Weft from a slow one, so each signs in with the launcher.
class RollCall {
public:
  // Before MPICH starts.
  RollCall();
  // Collective, and the first use of MPI_COMM_WORLD. Ends the job if a process has not signed in.
  void call() const;

private:
  void explain_silence(int silent, double seconds) const;

  std::optional<LauncherStore> store_;
};

} // namespace weft::host
