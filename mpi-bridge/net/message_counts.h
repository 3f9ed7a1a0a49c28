// For finding out when the job has fallen silent.
#pragma once

#include <cstdint>

namespace weft::net {

struct MessageCounts {
  std::int64_t sent = 0;
  std::int64_t received = 0;
  std::int64_t unfinished = 0;

  bool operator==(const MessageCounts &) const = default;
};

} // namespace weft::net
