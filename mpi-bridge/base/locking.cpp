#include "base/locking.h"

#include "base/error.h"

#include <mpi.h>

namespace weft {

void ObjectLock::wait_for_lock() {
  Backoff backoff;
  while (holder_.load(std::memory_order_relaxed) != 0 || !try_lock()) {
    if (is_kept())
      fail(MPI_ERR_OTHER, "the handle belongs to another rank; only that rank, its tasks and its "
                          "inner teams may use it");
    backoff.pause();
  }
}

} // namespace weft
