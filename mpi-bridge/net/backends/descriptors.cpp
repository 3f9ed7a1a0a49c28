#include "net/backends/descriptors.h"

#include "base/error.h"

#include <algorithm>
#include <climits>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

namespace weft::net {

int descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_max, INT_MAX));
}

void make_room_for_descriptors() {
  // Connections also come in unasked.
  constexpr rlim_t margin = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  // A new descriptor gets the lowest free number, so all below it are in use.
  const int probe = eventfd(0, EFD_CLOEXEC);
  const rlim_t in_use = probe >= 0 ? probe : limit.rlim_cur;
  if (probe >= 0)
    close(probe);
  if (in_use + margin > limit.rlim_max)
    fatal("the process has %lu open files, and may have %lu; over TCP each channel needs one for "
          "each process that it talks to, so raise `ulimit -Hn` or lower WEFT_VCIS",
          in_use, limit.rlim_max);
  if (in_use + margin > limit.rlim_cur / 2 && limit.rlim_cur < limit.rlim_max) {
    limit.rlim_cur = std::min(4 * limit.rlim_cur, limit.rlim_max);
    setrlimit(RLIMIT_NOFILE, &limit);
  }
}

} // namespace weft::net
