// The steps that a nonblocking collective has named and not yet run.
//
// A step may name further steps while it runs. Those come next, in the order of their naming.
#pragma once

#include "base/compiler.h"

#include <algorithm>
#include <array>
#include <vector>

namespace weft::coll {

class StepStack {
public:
  template <class Step> WEFT_INLINE void add(const Step &step) {
    static_assert(std::is_trivially_copy_constructible_v<Step> &&
                  std::is_trivially_destructible_v<Step> &&
                  sizeof(Step) <= sizeof(StoredStep::closure));
    StoredStep &stored = add_empty();
    stored.run = [](const void *closure) { (*static_cast<const Step *>(closure))(); };
    new (stored.closure.data()) Step(step);
  }

  // False if there is none.
  bool run_next() {
    std::reverse(steps_.begin() + static_cast<std::ptrdiff_t>(stacked_), steps_.end());
    if (steps_.empty())
      return false;
    const StoredStep step = steps_.back();
    steps_.pop_back();
    stacked_ = steps_.size();
    step.run(step.closure.data());
    return true;
  }

private:
  struct StoredStep {
    StoredStep() {} // NOLINT(modernize-use-equals-default): leaves the closure unwritten

    void (*run)(const void *closure);
    alignas(void *) std::array<std::byte, 152> closure;
  };

  [[gnu::noinline]] StoredStep &add_empty() { return steps_.emplace_back(); }

  // The last is the next step. Those from `stacked_` on are new, and still in the order of naming.
  std::vector<StoredStep> steps_;
  std::size_t stacked_ = 0;
};

} // namespace weft::coll
