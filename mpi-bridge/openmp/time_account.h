// Where the time of one rank's thread goes, for WEFT_STATS and WEFT_TRACE. Without them every call
// returns at once. Any thread may call anything.
#pragma once

#include "runtime/parent.h"

#include <mutex>

namespace weft {

class TimeAccount {
public:
  explicit TimeAccount(Member &member) : member_(member) {}

  void enter_region();
  void close_region();

  // What the thread does from now on. Outside a region these are ignored.
  void compute() { change_to(Phase::Computing, nullptr, nullptr); }
  void wait(const char *what) { change_to(Phase::Waiting, what, nullptr); }
  void run_task_of(Member &other) { change_to(Phase::Helping, "task", &other); }
  // Goes back to computing if it ran another rank's task.
  void stop_helping();

  // While the thread waited, its core has worked for the rank `borrower`.
  void note_loan(int borrower, Nanoseconds start, Nanoseconds end);

private:
  enum class Phase : std::uint8_t { Outside, Computing, Waiting, Helping };

  void change_to(Phase phase, const char *what, Member *helped);
  void end_phase(Phase next, Nanoseconds time);
  void record(const TimelineEvent &event) const;

  Member &member_;
  std::mutex mutex_;
  Phase phase_ = Phase::Outside;
  const char *what_ = nullptr;
  Member *helped_ = nullptr;
  int helped_rank_ = 0;
  Nanoseconds entered_ = 0;
  Nanoseconds since_ = 0;
  Nanoseconds lent_ = 0; // in this wait
};

// Summed over the ranks of this process, once their regions have closed.
struct ProcessLoad {
  Nanoseconds any_busy;   // the time in which at least one rank was not waiting
  Nanoseconds long_waits; // those that a loan could have filled
};
ProcessLoad process_load();

} // namespace weft
