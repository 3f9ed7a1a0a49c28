// Lets the threads that arrive together take from one counter in a single step, so that the
// counter's line changes hands once for the whole batch. This is an aggregating funnel (Roh et al.,
// PPoPP 2025).
//
// The first thread of a batch takes for all of it, while the next batch gathers. Each thread gets
// its part during its own call, so the order is one that taking singly could have given. It must
// start as zeroed memory. Any thread of the node may call it, and waits only for others in here.
#pragma once

#include "base/backoff.h"

#include <atomic>

namespace weft {

template <class Grant> class Funnel {
public:
  struct Part {
    Grant grant;          // for the whole batch
    std::uint64_t behind; // the sum of the batch's amounts after the caller's
    bool is_alone;
  };

  // `take(sum)` returns the Grant for a batch, and must not throw. `amount` is not 0.
  template <class Take> Part join(std::uint64_t amount, Take take) {
    const std::uint64_t before = asked_.fetch_add(amount, std::memory_order_relaxed);
    std::uint64_t served = 0;
    // The acquire pairs with the release of `served_` below.
    for (Backoff backoff; static_cast<std::int64_t>(
                              (served = served_.load(std::memory_order_acquire)) - before) < 0;)
      backoff.pause();
    const bool is_first = served == before;
    if (is_first) {
      // The acquire pairs with the release of `left_` below: the last batch has read its grant.
      for (Backoff backoff; left_.load(std::memory_order_acquire) != before;)
        backoff.pause();
      served = asked_.load(std::memory_order_relaxed);
      grant_ = take(served - before);
      served_.store(served, std::memory_order_release);
    }
    const Part part{grant_, served - before - amount, is_first && served == before + amount};
    left_.fetch_add(amount, std::memory_order_release);
    return part;
  }

private:
  // Sums of all amounts so far, which wrap around.
  alignas(2 * cache_line) std::atomic<std::uint64_t> asked_;
  alignas(2 * cache_line) std::atomic<std::uint64_t> served_;
  Grant grant_;
  alignas(2 * cache_line) std::atomic<std::uint64_t> left_;
};

} // namespace weft
