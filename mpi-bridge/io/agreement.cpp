#include "io/agreement.h"

#include "host/errors.h"

#include <algorithm>

namespace weft::io {

void Agreement::meet_on_same(long long value, const char *what) {
  const Table<long long> table = meet(value);
  const std::vector<long long> &values = *table;
  const auto other = std::ranges::find_if(values, [&](auto each) { return each != values[0]; });
  if (other != values.end())
    fail(MPI_ERR_NOT_SAME, "%s is %lld on rank 0 and %lld on rank %td, but must be the same", what,
         values[0], *other, other - values.begin());
}

void Agreement::share_failure(int failed_rank) {
  struct {
    int error_class;
    std::array<char, MPI_MAX_ERROR_STRING> text;
  } told{};
  if (failure_) {
    told.error_class = host::error_class_of(failure_->code());
    std::snprintf(told.text.data(), told.text.size(), "%s", failure_->what());
  }
  coll::broadcast_bytes(comm_, &told, sizeof told, failed_rank);
  if (failure_)
    throw Error(*failure_);
  fail(told.error_class, "%s (on rank %d)", told.text.data(), failed_rank);
}

} // namespace weft::io
