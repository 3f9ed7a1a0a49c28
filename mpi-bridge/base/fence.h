// An asymmetric fence. Of two threads that each store and then load what the other stores, one
// often and one seldom, the first needs only std::atomic_signal_fence if the second calls this.
#pragma once

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft {

// Has every thread of this address space pass a full fence. False and errno if the kernel refuses.
inline bool fence_all_threads() {
  const auto membarrier = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  return membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED) ||
         (membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED) &&
          membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED));
}

} // namespace weft
