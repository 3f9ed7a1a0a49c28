#include "net/backends/descriptors.h"

#include "base/error.h"

#include <algorithm>
#include <climits>
#include <optional>
#include <sys/eventfd.h>
#include <sys/resource.h>
#include <unistd.h>

namespace weft::net {
namespace {

// All below it are in use. None at the soft limit.
std::optional<int> lowest_free_descriptor() {
  const int probe = eventfd(0, EFD_CLOEXEC);
  if (probe < 0)
    return std::nullopt;
  close(probe);
  return probe;
}

} // namespace

int descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return static_cast<int>(std::min<rlim_t>(limit.rlim_max, INT_MAX));
}

bool has_descriptors_to_spare() {
  // An idle socket also takes up to 20 KiB of memory.
  constexpr int most = 32768;
  return lowest_free_descriptor().value_or(most) < std::min(descriptor_limit() / 2, most);
}

void make_room_for_descriptors() {
  // Connections also come in unasked.
  constexpr rlim_t margin = 32;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  const rlim_t in_use = lowest_free_descriptor().value_or(limit.rlim_cur);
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
