#include "diagnostics/job_summary.h"

#include "base/backoff.h"
#include "base/process.h"
#include "host/communicators.h"

#include <algorithm>
#include <limits>

namespace weft {

std::vector<ProcessSummary> exchange_summaries(const ProcessSummary &own) {
  std::vector<ProcessSummary> all(process.size, own);
  Backoff backoff;
  if (process.size > 1)
    for (host::Allgather gather(MPI_COMM_WORLD, &own, sizeof own, all.data());
         !gather.has_finished();)
      backoff.pause();
  return all;
}

LoadBalance load_balance_of(std::span<const ProcessSummary> processes) {
  double ranks = 0;
  double busy = 0;
  double waiting = 0;
  Nanoseconds longest_busy = 0;
  Nanoseconds elapsed = 0;
  // Lending shortens the time in which a process works, but not that in which all its ranks wait.
  Nanoseconds longest_work = 0;
  Nanoseconds shortest_rest = std::numeric_limits<Nanoseconds>::max();
  for (const ProcessSummary &each : processes) {
    if (each.ranks == 0)
      continue;
    ranks += each.ranks;
    busy += static_cast<double>(each.busy);
    waiting += static_cast<double>(each.waiting);
    longest_busy = std::max(longest_busy, each.longest_busy);
    elapsed = std::max(elapsed, each.elapsed);
    longest_work = std::max(longest_work, each.any_busy - each.avoidable);
    shortest_rest = std::min(shortest_rest, each.elapsed - each.any_busy);
  }
  if (longest_busy == 0)
    return {};
  return {busy / ranks / static_cast<double>(longest_busy), busy / (busy + waiting),
          static_cast<double>(elapsed) / static_cast<double>(longest_work + shortest_rest)};
}

} // namespace weft
