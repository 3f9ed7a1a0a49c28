#include "shm/ring.h"

namespace weft {

// A batch is claimed as one packet of many slots. The writer stays with its funnel as long as it
// meets others there or at the tail.
Ring::Position Ring::claim_among_rivals(std::uint32_t needed) {
  rivalry_.ring = nullptr;
  if (needed > longest_in_batch)
    return advance_tail(1, needed);
  // One word adds up both: bytes in its upper half, and slots in its lower.
  const auto part = funnels_[rivalry_.funnel % funnels_.size()].join(
      std::uint64_t{needed} << 32 | 1, [this](std::uint64_t sum) {
        return sum >> 32 <= arena_size ? advance_tail(sum, sum >> 32) : refused;
      });
  if (part.grant.is_refusal())
    return advance_tail(1, needed);
  if (!part.is_alone)
    note_rivals(rivalry_.funnel);
  return {part.grant.slot - static_cast<std::uint32_t>(part.behind),
          part.grant.byte - static_cast<std::uint32_t>(part.behind >> 32)};
}

} // namespace weft
