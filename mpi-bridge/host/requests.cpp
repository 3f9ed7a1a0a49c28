#include "host/requests.h"

#include "forwarding.h"

namespace weft::host {

void start(MPI_Request &request) { pass_on(after_call(forward::Start(&request))); }

bool test(MPI_Request &request, MPI_Status *status) {
  int done = 0;
  pass_on(after_call(forward::Test(&request, &done, status)));
  return done != 0;
}

bool peek(MPI_Request request, MPI_Status *status) {
  int done = 0;
  pass_on(after_call(forward::Request_get_status(request, &done, status)));
  return done != 0;
}

void RequestSet::write_back() {
  for (int position = 0; !keeps_ && position < count(); ++position)
    array_[indices_[position]] = handles_[position];
}

void RequestSet::note_result(int code) {
  write_back();
  if (code != MPI_SUCCESS && error_class_of(code) != MPI_ERR_IN_STATUS)
    pass_on(code);
  code_ = code;
}

bool RequestSet::test_any(int &index, MPI_Status *status) {
  int position = MPI_UNDEFINED;
  int done = 1;
  const int code = after_call(
      keeps_ ? forward::Request_get_status_any(count(), handles_.data(), &position, &done, status)
             : forward::Testany(count(), handles_.data(), &position, &done, status));
  write_back();
  index = position != MPI_UNDEFINED ? indices_[position] : MPI_UNDEFINED;
  pass_on(code);
  return done != 0;
}

std::optional<RequestSet::Completions> RequestSet::test_all() {
  std::vector<MPI_Status> statuses(count());
  int done = 0;
  note_result(after_call(
      keeps_ ? forward::Request_get_status_all(count(), handles_.data(), &done, statuses.data())
             : forward::Testall(count(), handles_.data(), &done, statuses.data())));
  if (done == 0 && code_ == MPI_SUCCESS)
    return std::nullopt;
  Completions completions;
  for (int position = 0; position < count(); ++position)
    completions.push_back({indices_[position], statuses[position]});
  return completions;
}

std::optional<RequestSet::Completions> RequestSet::test_some() {
  std::vector<MPI_Status> statuses(count());
  std::vector<int> positions(count());
  int found = 0;
  note_result(after_call(keeps_
                             ? forward::Request_get_status_some(count(), handles_.data(), &found,
                                                                positions.data(), statuses.data())
                             : forward::Testsome(count(), handles_.data(), &found, positions.data(),
                                                 statuses.data())));
  if (found == MPI_UNDEFINED)
    return std::nullopt;
  Completions completions;
  for (int each = 0; each < found; ++each)
    completions.push_back({indices_[positions[each]], statuses[each]});
  return completions;
}

} // namespace weft::host
