// How a rank ends, and with the last one the job.

#pragma once

#include "image.h"

#include <atomic>
#include <csetjmp>
#include <functional>
#include <mutex>
#include <thread>

namespace weft::ranks {

// Any thread of the rank may add handlers or end it. The first to end it does the work.
class Ending {
public:
  using Handler = std::function<void(int status)>;

  void bind(Image &image);

  // Calls `main` on the rank's own thread, and returns when the rank has ended.
  void run(const std::function<int()> &main);
  [[noreturn]] void end(int status, bool runs_handlers);

  void at_exit(Handler handler);
  // Returns false unless the caller is the rank's own thread, which outlives the rank.
  bool at_thread_exit(Handler handler);

  bool has_ended() const { return has_ended_; }
  int status() const { return status_; }

private:
  void run_handlers(std::vector<Handler> &handlers, int status);

  std::mutex mutex_;
  std::vector<Handler> exit_handlers_, thread_exit_handlers_;
  std::thread::id own_thread_;
  std::atomic<std::thread::id> ending_thread_;
  sigjmp_buf way_out_;
  bool destructors_ran_ = false;
  int status_ = 0;
  std::atomic<bool> has_ended_ = false; // publishes status_
};

// Ends all ranks of all processes now. A message, unless empty, goes to standard error.
[[noreturn]] void end_job(int status, const std::string &message);

// Writes out what would be lost if the launcher killed the process.
void prepare_to_abort();

// Once this process's ranks have ended: finalizes MPI and returns the worst status in the job.
int conclude_job();

} // namespace weft::ranks
