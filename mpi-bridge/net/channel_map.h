// Which channel an endpoint uses. It depends on the mailbox alone, and so on no team's size: the
// endpoint's messages take the same way in every region, and cannot overtake each other.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::net {

// The same in every process of a job.
struct ChannelMap {
  int count = 0;
  int usual = 0; // how many of them the usual team fills

  static ChannelMap of(int count, int usual_team_size, bool count_was_asked_for) {
    return {count, count_was_asked_for ? count : std::min(count, usual_team_size)};
  }

  // A team of up to `count` threads shares no channel. Teams over different parents, which
  // `parent_number` counts from 0, start at 0, 1/2, 1/4, 3/4, … of the usual team's channels, so
  // that small teams that run at once share none.
  int channel_of(int thread_num, std::uint32_t parent_number = 0) const {
    if (thread_num >= usual)
      return thread_num % count;
    int start = 0;
    for (int step = usual / 2; parent_number != 0; parent_number /= 2, step /= 2)
      start += parent_number % 2 != 0 ? step : 0;
    return (thread_num + start) % usual;
  }
};

} // namespace weft::net
