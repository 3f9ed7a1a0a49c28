// Makes the ranks of a collective call succeed or fail together.
#pragma once

#include "coll/basic.h"

#include <optional>

namespace weft::io {

template <class Value> using Table = std::shared_ptr<const std::vector<Value>>;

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

  // Collective. Throws on every rank if a step has failed on any. Else returns all ranks' values,
  // in one table for each process.
  template <class Value> Table<Value> meet(const Value &mine) {
    struct Report {
      Value value;
      bool failed;
    };
    struct Outcome {
      std::vector<Value> values;
      std::optional<int> failed_rank;
    };
    const auto outcome = coll::gather_once(
        comm_, Report{mine, failure_.has_value()}, [](const std::vector<Report> &reports) {
          Outcome result;
          result.values.reserve(reports.size());
          for (const Report &report : reports) {
            if (report.failed && !result.failed_rank)
              result.failed_rank = static_cast<int>(result.values.size());
            result.values.push_back(report.value);
          }
          return result;
        });
    if (const std::optional<int> failed_rank = outcome->failed_rank)
      share_failure(*failed_rank);
    return {outcome, &outcome->values};
  }
  void meet() { meet(char{}); }

  // The same, and fails unless all ranks have passed one value, which `what` names.
  void meet_on_same(long long value, const char *what);

private:
  [[noreturn]] void share_failure(int failed_rank);

  Comm &comm_;
  std::optional<Error> failure_;
};

} // namespace weft::io
