// How a rank ends, and with the last one the job.

#pragma once

#include "loader/interface.h"

#include <array>
#include <atomic>
#include <csetjmp>
#include <functional>
#include <string>

namespace weft::ranks {

// Any thread of the rank may end it. The first to do so does the work.
class Ending {
public:
  // Calls `start`, which does not return, on the rank's own thread. Returns when the rank has
  // ended.
  void run(const std::function<void()> &start);
  [[noreturn]] void end(Rank &rank, int status);

  bool has_ended() const { return has_ended_; }
  int status() const { return status_; }

private:
  pid_t own_thread_ = 0;
  std::atomic<bool> is_ending_ = false;
  sigjmp_buf way_out_;
  int status_ = 0;
  std::atomic<bool> has_ended_ = false; // publishes status_
};

// Ends all ranks of all processes now. A message, unless empty, goes to standard error.
[[noreturn]] void end_job(int status, const std::string &message);

// Of this process's ranks, for standard output and standard error. A signal handler may call it.
void write_unfinished_lines(std::array<bool, 2> add_newline);

// Writes out what would be lost if the launcher killed the process.
void prepare_to_abort();

// Once this process's ranks have ended: finalizes MPI and returns the worst status in the job.
int conclude_job();

} // namespace weft::ranks
