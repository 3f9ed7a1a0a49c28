// Ends a job in which a process never starts MPI, or does not run Weft. Either would hang it.
#pragma once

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

// Collective, and the first use of MPI_COMM_WORLD. Ends the job if a process does not take part.
void call_roll();

} // namespace weft::host
