// What the cases need of the node that they run on, which is simulated or real.
#pragma once

#include <algorithm>
#include <functional>
#include <string_view>

namespace simulation {

// A point in a core's run. `transfers` is the length of the longest chain of cache-line transfers
// that leads up to it, each waiting for the one before. A real node leaves it at 0.
struct Moment {
  double nanoseconds = 0;
  long transfers = 0;
};

inline Moment latest(Moment one, Moment other) {
  return {std::max(one.nanoseconds, other.nanoseconds), std::max(one.transfers, other.transfers)};
}

// Before MPI starts. False if the node has no such option.
bool set_node_option(std::string_view name, double value);

// Runs `body(core)` on a new thread for each of the first `count` cores.
void run_on_cores(int count, const std::function<void(int)> &body);

// The rest is for those threads.
Moment now();
// Waits for all of them. On the simulated node, they wait without running and leave together.
void line_up();
// While it is on, the calling thread's accesses all hit, which is far quicker to simulate.
void ignore_caches(bool on);

} // namespace simulation
