// Makes the ranks of a collective call succeed or fail together. No step's work grows faster than
// the logarithm of their number.
#pragma once

#include "coll/basic.h"

#include <optional>

namespace weft::io {

class Agreement {
public:
  explicit Agreement(Comm &comm) : comm_(comm) {}

  // Keeps what the step throws for the next meeting. After a failure, steps are skipped.
  template <class Step> void attempt(Step step) {
    try {
      if (!failure_)
        step();
    } catch (const std::exception &) {
      failure_ = current_error();
    }
  }

  // Collective, and waits for all ranks. Throws on every rank if a step has failed on any. Else
  // returns the largest that any rank has passed for each value.
  template <class... Values> std::array<std::int64_t, sizeof...(Values)> meet(Values... mine) {
    std::array<std::int64_t, sizeof...(Values) + 1> values{static_cast<std::int64_t>(mine)...};
    meet_with(values);
    std::array<std::int64_t, sizeof...(Values)> largest{};
    std::copy_n(values.begin(), largest.size(), largest.begin());
    return largest;
  }

  // The same, and fails unless all ranks have passed one value, which `what` names.
  void meet_on_same(std::int64_t value, const char *what);

  // The same, and gives all ranks the value of rank 0.
  template <class Value> void meet_on_first(Value &value) {
    static_assert(std::is_trivially_copyable_v<Value>);
    meet();
    coll::broadcast_bytes(comm_, &value, sizeof value, 0);
  }

private:
  // The last value is for its own use.
  void meet_with(std::span<std::int64_t> values);
  [[noreturn]] void share_failure(int failed_rank);

  Comm &comm_;
  std::optional<Error> failure_;
};

// Both are collective. The first replaces each value by its sum over all ranks.
void add_up(Comm &comm, std::span<std::uint64_t> values);
std::uint64_t sum_up_to_own_rank(Comm &comm, std::uint64_t value);

} // namespace weft::io
