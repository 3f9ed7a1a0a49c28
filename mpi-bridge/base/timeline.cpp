#include "base/timeline.h"

#include <array>
#include <atomic>
#include <utility>

namespace weft {
namespace {

constexpr std::uint64_t events_per_category = 100'000;

std::mutex listing_timelines;
std::vector<Timeline *> &timelines = *new std::vector<Timeline *>;

constinit std::array<std::atomic<std::uint64_t>, 5> events_offered{};
constinit std::atomic<Nanoseconds> first_loss = 0;

std::size_t category_of(EventKind kind) {
  switch (kind) {
  case EventKind::Region:
    return 0;
  case EventKind::Team:
    return 1;
  case EventKind::Wait:
    return 2;
  case EventKind::Loan:
  case EventKind::BorrowedTask:
    return 3;
  default:
    return 4;
  }
}

} // namespace

Timeline &Timeline::make() {
  const std::lock_guard guard(listing_timelines);
  return *timelines.emplace_back(new Timeline);
}

std::vector<Timeline *> Timeline::all() {
  const std::lock_guard guard(listing_timelines);
  return timelines;
}

Timeline::Loss Timeline::loss() {
  std::uint64_t lost = 0;
  for (const std::uint64_t offered : events_offered)
    lost += offered - std::min(offered, events_per_category);
  return {lost, first_loss};
}

void Timeline::move_to(TimelineRow row) {
  const std::lock_guard guard(mutex_);
  row_ = row;
}

void Timeline::record(TimelineEvent event) {
  const std::uint64_t earlier =
      events_offered[category_of(event.kind)].fetch_add(1, std::memory_order_relaxed);
  if (earlier >= events_per_category) {
    if (Nanoseconds none = 0; earlier == events_per_category)
      first_loss.compare_exchange_strong(none, event.end);
    return;
  }
  const std::lock_guard guard(mutex_);
  event.name = names_.try_emplace(event.name, event.name).first->second.c_str();
  event.row = row_;
  events_.push_back(event);
}

std::deque<TimelineEvent> Timeline::take_events() {
  const std::lock_guard guard(mutex_);
  return std::exchange(events_, {});
}

} // namespace weft
