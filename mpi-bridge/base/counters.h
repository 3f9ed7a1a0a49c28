// What WEFT_STATS counts. With it off, counting is one untaken branch on a thread-local pointer.
#pragma once

#include "base/clock.h"
#include "base/compiler.h"
#include "base/settings.h"
#include "base/timeline.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>

namespace weft {

// Each *_bytes follows its *_messages.
#define WEFT_COUNTERS(X)                                                                           \
  X(inline_messages)                                                                               \
  X(inline_bytes)                                                                                  \
  X(eager_messages)                                                                                \
  X(eager_bytes)                                                                                   \
  X(direct_messages)                                                                               \
  X(direct_bytes)                                                                                  \
  X(vci_eager_messages)                                                                            \
  X(vci_eager_bytes)                                                                               \
  X(vci_direct_messages)                                                                           \
  X(vci_direct_bytes)                                                                              \
  X(vci_rdma_messages)                                                                             \
  X(vci_rdma_bytes)                                                                                \
  X(matched_messages)                                                                              \
  X(unexpected_messages)                                                                           \
  X(out_of_sequence_messages)                                                                      \
  X(forwarded_messages)                                                                            \
  X(receives_at_other_endpoints)                                                                   \
  X(items_searched)                                                                                \
  X(match_nanoseconds)                                                                             \
  X(failed_try_locks)                                                                              \
  X(locks_taken)                                                                                   \
  X(shared_lines_written)                                                                          \
  X(polls)                                                                                         \
  X(lines_polled)                                                                                  \
  X(process_collectives)                                                                           \
  X(layout_exchanges)                                                                              \
  X(computing_nanoseconds)                                                                         \
  X(waiting_nanoseconds)                                                                           \
  X(lending_nanoseconds)                                                                           \
  X(helped_nanoseconds)                                                                            \
  X(borrowed_cores)

#define WEFT_ENUMERATOR(name) name,
enum class Counter : std::uint8_t { WEFT_COUNTERS(WEFT_ENUMERATOR) };
#undef WEFT_ENUMERATOR

#define WEFT_NAME(name) #name,
inline constexpr std::array counter_names{WEFT_COUNTERS(WEFT_NAME)};
#undef WEFT_NAME

// Atomic because the tasks and inner teams of a rank share its counters.
struct Counters {
  std::array<std::atomic<std::uint64_t>, counter_names.size()> values{};
  std::array<std::atomic<std::uint64_t>, max_vcis> packets_on_vci{};
  // Entry k counts the searches that looked at fewer than 2^(k+1) items, and at no fewer than 2^k.
  std::array<std::atomic<std::uint64_t>, 16> searches{};
  Timeline *const timeline = settings.trace_file.empty() ? nullptr : &Timeline::make();

  void add(Counter counter, std::uint64_t amount) {
    values[static_cast<std::size_t>(counter)].fetch_add(amount, std::memory_order_relaxed);
  }

  void clear() {
    std::ranges::fill(values, 0);
    std::ranges::fill(packets_on_vci, 0);
    std::ranges::fill(searches, 0);
  }
};

// Those of the rank that the thread acts as; null unless WEFT_STATS or WEFT_TRACE is set.
inline WEFT_THREAD_LOCAL Counters *current_counters = nullptr;

WEFT_INLINE void count(Counter counter, std::uint64_t amount = 1) {
  if (Counters *counters = current_counters) [[unlikely]]
    counters->add(counter, amount);
}

WEFT_INLINE void count_message(Counter messages, std::uint64_t bytes) {
  if (current_counters != nullptr) [[unlikely]] {
    count(messages);
    count(static_cast<Counter>(static_cast<int>(messages) + 1), bytes);
  }
}

WEFT_INLINE void count_packet_on_vci(int vci) {
  if (Counters *counters = current_counters) [[unlikely]]
    counters->packets_on_vci[vci].fetch_add(1, std::memory_order_relaxed);
}

// Counts the items and the time of one search for a match.
class Search {
public:
  WEFT_INLINE Search() : start_(current_counters != nullptr ? now() : 0) {}
  WEFT_INLINE ~Search() {
    if (start_ != 0) [[unlikely]]
      record(start_, items);
  }
  Search(const Search &) = delete;
  Search &operator=(const Search &) = delete;

  unsigned items = 0;

private:
  WEFT_COLD static void record(Nanoseconds start, unsigned items) {
    count(Counter::match_nanoseconds, now() - start);
    count(Counter::items_searched, items);
    auto &searches = current_counters->searches;
    searches[std::min<std::size_t>(std::bit_width(items / 2), searches.size() - 1)].fetch_add(
        1, std::memory_order_relaxed);
  }

  Nanoseconds start_;
};

} // namespace weft
