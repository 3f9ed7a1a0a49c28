// Which channel an endpoint uses. It depends on the mailbox alone, and so on no team's size: the
// endpoint's messages take the same way in every region, and cannot overtake each other.
#pragma once

#include <algorithm>
#include <cstdint>

namespace weft::net {

// The same in every process of a job.
struct ChannelMap {
  int count = 0;
  int usual = 0;       // how many of them the usual team fills
  int for_threads = 0; // how many the threads that share a rank take

  // A channel takes milliseconds to open and pins megabytes, which pays only for threads that can
  // run at once.
  static ChannelMap of(int count, int usual_team_size, bool count_was_asked_for, int cpus = 0) {
    return count_was_asked_for
               ? ChannelMap{count, count, count}
               : ChannelMap{count, std::min(count, usual_team_size), std::max(2 * cpus, 16)};
  }

  // For the endpoints of those threads, by their number. They come after the usual team.
  int channel_of_thread(int index) const { return (usual + index % for_threads) % count; }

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
