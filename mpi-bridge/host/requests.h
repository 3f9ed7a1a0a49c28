// The user's requests that belong to the library. A failure has been through its error handler, and
// is thrown as a HandledError.
#pragma once

#include "host/errors.h"

#include <optional>
#include <vector>

namespace weft::host {

void start(MPI_Request &request);
// Whether it is complete, as MPI_Test says.
bool test(MPI_Request &request, MPI_Status *status);
// The same, but the request stays as it is.
bool peek(MPI_Request request, MPI_Status *status);

// The library's requests in one of the user's arrays.
class RequestSet {
public:
  struct Completion {
    int index; // in the user's array
    MPI_Status status;
  };
  using Completions = std::vector<Completion>;

  // With `keeps`, as for MPI_Request_get_status_*, complete requests stay as they are.
  RequestSet(MPI_Request *array, bool keeps) : array_(array), keeps_(keeps) {}

  void add(int index) {
    indices_.push_back(index);
    handles_.push_back(array_[index]);
  }
  bool empty() const { return indices_.empty(); }
  // Ascending.
  const std::vector<int> &indices() const { return indices_; }

  // True if one has completed, or if none is active; `index` is then MPI_UNDEFINED.
  bool test_any(int &index, MPI_Status *status);
  // Nothing unless all are complete. The statuses tell which have failed.
  std::optional<Completions> test_all();
  // Nothing if none is active.
  std::optional<Completions> test_some();

  // Throws if a status of the last test had an error.
  void throw_if_any_failed() const { pass_on(code_); }

private:
  int count() const { return static_cast<int>(handles_.size()); }
  void write_back();
  void note_result(int code);

  MPI_Request *array_;
  bool keeps_;
  std::vector<int> indices_;
  std::vector<MPI_Request> handles_;
  int code_ = MPI_SUCCESS;
};

} // namespace weft::host
