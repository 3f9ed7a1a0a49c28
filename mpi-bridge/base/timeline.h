// What WEFT_TRACE records of one rank. Any thread may call anything.
//
// A process keeps a fixed number of events of each category and then only counts the rest, so that
// a flood of messages neither fills the memory nor crowds out the regions.
#pragma once

#include "base/clock.h"

#include <deque>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

namespace weft {

enum class EventKind : std::uint8_t { Region, Team, Wait, Loan, BorrowedTask, Send, Receive };

// The rank that a member is in some region. `group` is 0 over MPI_COMM_WORLD.
struct TimelineRow {
  int group = 0;
  int rank = 0;

  auto operator<=>(const TimelineRow &) const = default;
};

struct TimelineEvent {
  EventKind kind;
  const char *name;
  Nanoseconds start;
  Nanoseconds end;
  int number = 0; // the other rank, or the size of a team
  int tag = 0;    // or the number of borrowed cores
  std::uint64_t bytes = 0;
  TimelineRow row = {};
};

class Timeline {
public:
  struct Loss {
    std::uint64_t events;
    Nanoseconds since;
  };

  // It lives as long as the process.
  static Timeline &make();
  static std::vector<Timeline *> all();
  static Loss loss();

  void move_to(TimelineRow row);
  // Copies the name, which may lie in a library that is unloaded later.
  void record(TimelineEvent event);
  std::deque<TimelineEvent> take_events();

private:
  std::mutex mutex_;
  TimelineRow row_;
  std::deque<TimelineEvent> events_;
  std::unordered_map<const char *, std::string> names_;
};

} // namespace weft
