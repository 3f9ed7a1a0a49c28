// Makes the ranks of a collective call succeed or fail together.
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

  // Collective. Throws on every rank if a step has failed on any; else returns all ranks' values.
  template <class Value> std::vector<Value> meet(const Value &mine) {
    struct Report {
      Value value;
      bool failed;
    };
    const Report own{mine, failure_.has_value()};
    std::vector<Report> reports(comm_.size);
    coll::allgather_bytes(comm_, &own, sizeof own, reports.data());
    std::vector<Value> values;
    values.reserve(reports.size());
    for (const Report &report : reports) {
      if (report.failed)
        share_failure(static_cast<int>(values.size()));
      values.push_back(report.value);
    }
    return values;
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
