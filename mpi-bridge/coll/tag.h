// The tags of a collective's messages.
#pragma once

#include <climits>
#include <cstdint>

namespace weft::coll::tag {

// A message between the two groups of an intercommunicator. Within a group, one in the second part
// of a collective.
inline constexpr int between_groups = 1;
// The first message of a collective between two ranks that have a fastbox. Its tag is its id there.
inline constexpr int first_contact = 2;
// Tells one start of a persistent collective from the next.
inline constexpr int odd_start = 4;
// These three choose the series. Persistent collectives keep their tags, and the two groups of an
// intercommunicator count their local collectives apart. As in MPICH, ranks may differ in whether
// they start a nonblocking collective before or after a blocking one.
inline constexpr int persistent = 8;
inline constexpr int local_group = 16;
inline constexpr int nonblocking = 32;
// The remaining bits count the collectives of a series.
inline constexpr int sequence_shift = 6;

// No collective has these, since only persistent ones have an odd start.
inline constexpr int fastbox_key = odd_start;
inline constexpr int board_key = odd_start | first_contact;

constexpr int of(std::uint32_t sequence, int series) {
  return static_cast<int>(sequence << sequence_shift & INT_MAX) | series;
}
constexpr std::uint32_t sequence_of(int tag) { return tag >> sequence_shift; }

} // namespace weft::coll::tag
