#include "api/entry.h"

#include "p2p/progress_thread.h"

namespace weft {

ProcessLevelCall::ProcessLevelCall() {
  for (Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (!rank->lock.is_kept() || rank->has_unfinished_work()) {
      rank->share();
      start_progress_thread();
    }
}

} // namespace weft
