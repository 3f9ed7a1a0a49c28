#include "shm/doorbell.h"

#include <climits>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft {

void Doorbell::sleep(Nanoseconds limit) {
  const timespec timeout{limit / second, limit % second};
  syscall(SYS_futex, &armed_, FUTEX_WAIT_PRIVATE, 1, &timeout);
}

void Doorbell::wake_sleepers() {
  if (armed_.exchange(0) == 0)
    return;
  syscall(SYS_futex, &armed_, FUTEX_WAKE_PRIVATE, INT_MAX);
  if (void *sleeper = openmp_sleeper_.exchange(nullptr))
    wake_openmp_thread(sleeper);
}

} // namespace weft
