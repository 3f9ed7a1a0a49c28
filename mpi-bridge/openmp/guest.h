// A worker of a rank's team beyond the rank's own threads. It runs on a core that the rank has
// borrowed, or else at home, on the rank's own. Any thread may call anything but enter().
#pragma once

#include <atomic>
#include <kmp_lending.h>
#include <mutex>
#include <sched.h>

namespace weft {

class Borrower;

class Guest {
public:
  // The guest whose thread has this state in libomp. It lives as long as the process.
  static Guest &in(void **slot);

  // While its thread is in a team, which keeps it alive.
  void move_to(const cpu_set_t &cpus);
  // On its thread, at the start of each team.
  void enter();
  // libomp binds the thread from now on.
  void dismiss();

  std::atomic<Borrower *> borrower = nullptr; // of its last team
  std::atomic<kmp_lending_advice_t> advice = kmp_lending_sleep;

private:
  std::mutex mutex_;
  pid_t thread_ = 0; // until it has entered a team
  cpu_set_t cpus_{};
};

} // namespace weft
