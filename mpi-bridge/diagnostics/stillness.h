// Whether any thread of this process, or of the ranks that share its memory, could go on by itself.
#pragma once

#include "net/message_counts.h"

#include <map>
#include <optional>
#include <sys/types.h>
#include <vector>

namespace weft {

// A moment at which none could: each has waited in Weft in vain for a while, or sleeps until
// another thread of the process wakes it.
class Stillness {
public:
  static std::optional<Stillness> now();

  // Whether nothing has happened since, although each waiting thread has looked again.
  bool continues(const Stillness &earlier) const;

  const net::MessageCounts &message_counts() const { return message_counts_; }

private:
  net::MessageCounts message_counts_;
  std::vector<std::uint64_t> events_; // counts and times that anything would change
  std::map<pid_t, std::uint64_t> ticks_;
};

} // namespace weft
