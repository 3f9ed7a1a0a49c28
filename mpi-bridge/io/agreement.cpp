#include "io/agreement.h"

#include "coll/collective.h"
#include "host/errors.h"

namespace weft::io {
namespace {

template <class Value>
void combine(Comm &comm, coll::Kind kind, MPI_Op op, std::span<Value> values) {
  const Datatype &type = Datatype::of(std::is_signed_v<Value> ? MPI_INT64_T : MPI_UINT64_T);
  const Buffer buffer{values.data(), std::ssize(values), &type};
  coll::perform(
      comm, {.kind = kind, .send = buffer, .receive = buffer, .reduction = Reduction(op, type)});
}

} // namespace

void add_up(Comm &comm, std::span<std::uint64_t> values) {
  combine(comm, coll::Kind::Allreduce, MPI_SUM, values);
}

std::uint64_t sum_up_to_own_rank(Comm &comm, std::uint64_t value) {
  combine(comm, coll::Kind::Scan, MPI_SUM, std::span(&value, 1));
  return value;
}

void Agreement::meet_with(std::span<std::int64_t> values) {
  // The lowest rank that has failed wins.
  values.back() = failure_ ? comm_.size - comm_.rank : 0;
  combine(comm_, coll::Kind::Allreduce, MPI_MAX, values);
  if (values.back() != 0)
    share_failure(comm_.size - static_cast<int>(values.back()));
}

void Agreement::meet_on_same(std::int64_t value, const char *what) {
  if (const auto [largest, not_least] = meet(value, ~value); largest != ~not_least)
    fail(MPI_ERR_NOT_SAME, "%s is %ld on one rank and %ld on another, but must be the same", what,
         ~not_least, largest);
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
