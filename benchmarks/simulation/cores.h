// The simulated cores. Each has a clock, and all take turns on one kernel thread: the one whose
// clock is furthest behind runs. So a run is repeatable, and nothing here needs a lock.
#pragma once

#include "node.h"

namespace simulation {

inline constexpr int cores_in_die = 8;
inline constexpr int cores_in_socket = 64;
inline constexpr int core_count = 128;

struct Core {
  int index = 0;
  Moment clock;
  // While it is not 0, no other core runs.
  int holds_machine = 0;
};

// Null outside run_on_cores().
inline constinit Core *running = nullptr;

// Returns once no other core's clock is more than `lead` behind that of the running one.
void let_others_catch_up(double lead = 0);

inline void spend(double nanoseconds) { running->clock.nanoseconds += nanoseconds; }

inline void wait_until(double nanoseconds) {
  running->clock.nanoseconds = std::max(running->clock.nanoseconds, nanoseconds);
  let_others_catch_up();
}

// For a thread that has no core. Blocks until run_on_cores() is over.
void await_end_of_run();

} // namespace simulation
