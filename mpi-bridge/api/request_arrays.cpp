// The Wait, Test and get_status calls on arrays, which may mix Weft's requests with MPICH's.

#include "api/entry.h"
#include "api/message_arguments.h"
#include "api/request_completion.h"

#include <vector>

namespace weft::api {
namespace {

class RequestArray {
public:
  // With `keeps`, as for MPI_Request_get_status_*, complete requests stay as they are.
  RequestArray(int count, const MPI_Request *handles, bool keeps = false)
      : keeps_(keeps), foreign_(const_cast<MPI_Request *>(handles), keeps) {
    if (count < 0)
      fail(MPI_ERR_COUNT, "count %d is negative", count);
    if (count != 0)
      handles_ = {const_cast<MPI_Request *>(&required(handles, "array_of_requests")),
                  static_cast<std::size_t>(count)};
    for (std::size_t index = 0; index < handles_.size(); ++index)
      if (const UserRequest *own = own_request(handles_[index])) {
        endpoint_ = &*own->owner;
      } else if (handles_[index] != MPI_REQUEST_NULL) [[unlikely]] {
        foreign_.add(static_cast<int>(index));
      }
  }

  template <class Condition> void wait(Condition holds) {
    if (holds())
      return;
    wait_until(*endpoint_, with_other_endpoints(holds),
               {.example = next_pending(),
                .rings_no_bell = !foreign_.empty(),
                .depends_on_library = !foreign_.empty()});
  }
  template <class Condition> int test(Condition holds) {
    return test_once(endpoint_, with_other_endpoints(holds));
  }

  void wait_for_all(MPI_Status *statuses) {
    if (!foreign_.empty()) [[unlikely]] {
      while (const UserRequest *pending = next_pending())
        weft::wait(*pending);
      return wait([&] { return finish_all(statuses); });
    }
    const std::size_t count = handles_.size();
    for (std::size_t index = 0; index < count; ++index) {
      UserRequest *const own = active_at(index);
      if (own == nullptr) {
        set_empty_status(status_at(statuses, index));
        continue;
      }
      if (!own->is_complete())
        wait_among(*own, count - index);
      finish_in_array(*own, index, statuses, index);
    }
    throw_if_any_failed(statuses, count);
  }

  // All or nothing.
  bool finish_all(MPI_Status *statuses) {
    if (next_pending() != nullptr || (!foreign_.empty() && !finish_all_foreign(statuses)))
      return false;
    for (std::size_t index = 0, foreign = 0; index < handles_.size(); ++index)
      if (UserRequest *own = active_at(index))
        finish_in_array(*own, index, statuses, index);
      else if (foreign < foreign_.indices().size() &&
               std::cmp_equal(foreign_.indices()[foreign], index))
        ++foreign;
      else
        set_empty_status(status_at(statuses, index));
    throw_if_any_failed(statuses, handles_.size());
    return true;
  }

  // Also true, with MPI_UNDEFINED, if none is active.
  bool finish_any(int &found, MPI_Status *status) {
    bool any_active = false;
    found = MPI_UNDEFINED;
    for (std::size_t index = 0; index < handles_.size(); ++index) {
      UserRequest *own = active_at(index);
      any_active |= own != nullptr;
      if (own == nullptr || !own->is_complete())
        continue;
      found = static_cast<int>(index);
      if (keeps_)
        Request_get_status(own->handle, &ignored_flag_, status);
      else
        finish(*own, handles_[index], status);
      return true;
    }
    const bool done = foreign_.empty() || foreign_.test_any(found, status);
    if (found == MPI_UNDEFINED && !any_active && done)
      set_empty_status(status);
    return found != MPI_UNDEFINED || (!any_active && done);
  }

  // Also true, with MPI_UNDEFINED, if none is active.
  bool finish_some(int &count, int *indices, MPI_Status *statuses) {
    count = foreign_.empty() ? MPI_UNDEFINED : finish_some_foreign(indices, statuses);
    for (std::size_t index = 0; index < handles_.size(); ++index)
      if (UserRequest *own = active_at(index)) {
        count = std::max(count, 0);
        if (own->is_complete()) {
          indices[count] = static_cast<int>(index);
          finish_in_array(*own, index, statuses, count++);
        }
      }
    throw_if_any_failed(statuses, std::max(count, 0));
    return count != 0;
  }

private:
  // The requests of several threads need the progress of several endpoints.
  template <class Condition> auto with_other_endpoints(Condition holds) {
    return [this, holds] {
      if (holds())
        return true;
      if (endpoint_ == nullptr || !endpoint_->messenger.has_thread_endpoints())
        return false;
      const Endpoint *last = endpoint_;
      bool worked = false;
      for (std::size_t index = known_complete_; index < handles_.size(); ++index)
        if (const UserRequest *own = active_at(index); own != nullptr && !own->is_complete())
          if (Endpoint &owner = *own->owner;
              &owner != endpoint_ && std::exchange(last, &owner) != &owner)
            worked |= progress(owner);
      return worked && holds();
    };
  }

  // With many still to come, it pays to take in all that has arrived.
  [[gnu::noinline]] static void wait_among(const UserRequest &request, std::size_t awaited) {
    constexpr std::size_t many = 8;
    weft::wait(request);
    if (awaited >= many)
      progress(*request.owner);
  }

  static MPI_Status *status_at(MPI_Status *statuses, std::size_t index) {
    return statuses == MPI_STATUSES_IGNORE ? MPI_STATUS_IGNORE : statuses + index;
  }

  // The same request may stand in the array twice, and be gone at its second place.
  WEFT_INLINE UserRequest *active_at(std::size_t index) const {
    UserRequest *own = RequestPool::find(handles_[index]);
    return own != nullptr && own->active && own->kind != Request::Kind::Unused ? own : nullptr;
  }

  WEFT_INLINE const UserRequest *next_pending() {
    for (; known_complete_ < handles_.size(); ++known_complete_)
      if (const UserRequest *own = active_at(known_complete_); own && !own->is_complete())
        return own;
    return nullptr;
  }

  WEFT_INLINE void finish_in_array(UserRequest &own, std::size_t index, MPI_Status *statuses,
                                   std::size_t position) {
    report(own, status_at(statuses, position));
    if (own.error != MPI_SUCCESS) [[unlikely]]
      failures_.emplace_back(position, error_of(own));
    if (!keeps_)
      retire(own, handles_[index]);
  }

  // Their errors are then reported together with Weft's.
  void report_foreign(const MPI_Status &theirs, MPI_Status *statuses, std::size_t position) {
    if (statuses != MPI_STATUSES_IGNORE)
      statuses[position] = theirs;
    if (theirs.MPI_ERROR != MPI_SUCCESS)
      failures_.emplace_back(position, HandledError(theirs.MPI_ERROR));
  }

  bool finish_all_foreign(MPI_Status *statuses) {
    const auto completions = foreign_.test_all();
    if (completions)
      for (const auto &[index, status] : *completions)
        report_foreign(status, statuses, index);
    return completions.has_value();
  }

  int finish_some_foreign(int *indices, MPI_Status *statuses) {
    const auto completions = foreign_.test_some();
    if (!completions)
      return MPI_UNDEFINED;
    int count = 0;
    for (const auto &[index, status] : *completions) {
      indices[count] = index;
      report_foreign(status, statuses, count++);
    }
    return count;
  }

  WEFT_INLINE void throw_if_any_failed(MPI_Status *statuses, std::size_t count) const {
    if (!failures_.empty()) [[unlikely]]
      throw_in_status(statuses, count);
  }

  [[noreturn]] WEFT_COLD void throw_in_status(MPI_Status *statuses, std::size_t count) const {
    if (statuses != MPI_STATUSES_IGNORE) {
      for (MPI_Status &status : std::span(statuses, count))
        status.MPI_ERROR = MPI_SUCCESS;
      for (const auto &[position, error] : failures_)
        statuses[position].MPI_ERROR = error.code();
    }
    foreign_.throw_if_any_failed();
    const Error &first = failures_.front().second;
    Error error(MPI_ERR_IN_STATUS, first.what());
    error.scope = first.scope;
    throw Error(error);
  }

  std::span<MPI_Request> handles_;
  bool keeps_;
  Endpoint *endpoint_ = current_endpoint();
  std::size_t known_complete_ = 0;
  host::RequestSet foreign_;
  int ignored_flag_ = 0;
  std::vector<std::pair<std::size_t, Error>> failures_; // with the position of the status
};

void check_statuses(int count, const MPI_Status *statuses) {
  if (count > 0)
    check_status(statuses);
}

void test_all(RequestArray requests, int count, int *flag, MPI_Status *statuses) {
  check_statuses(count, statuses);
  required(flag, "flag") = 1;
  *flag = requests.test([&] { return requests.finish_all(statuses); });
}

void test_any(RequestArray requests, int *index, int *flag, MPI_Status *status) {
  check_status(status);
  int &found = required(index, "index");
  required(flag, "flag") = 1;
  *flag = requests.test([&] { return requests.finish_any(found, status); });
}

auto some_finished(RequestArray &requests, int incount, int *outcount, int *indices,
                   MPI_Status *statuses) {
  check_statuses(incount, statuses);
  if (incount > 0)
    required(indices, "array_of_indices");
  return [&requests, &count = required(outcount, "outcount"), indices, statuses] {
    return requests.finish_some(count, indices, statuses);
  };
}

} // namespace

void Waitall(int count, MPI_Request array_of_requests[], MPI_Status array_of_statuses[]) {
  RequestArray requests(count, array_of_requests);
  check_statuses(count, array_of_statuses);
  requests.wait_for_all(array_of_statuses);
  // The standard asks for this only after a failure. MPICH does it here, and in no other call.
  if (array_of_statuses != MPI_STATUSES_IGNORE)
    for (MPI_Status &status : std::span(array_of_statuses, count))
      status.MPI_ERROR = MPI_SUCCESS;
}

void Waitany(int count, MPI_Request array_of_requests[], int *indx, MPI_Status *status) {
  RequestArray requests(count, array_of_requests);
  check_status(status);
  int &found = required(indx, "index");
  requests.wait([&] { return requests.finish_any(found, status); });
}

void Waitsome(int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
              MPI_Status array_of_statuses[]) {
  RequestArray requests(incount, array_of_requests);
  requests.wait(some_finished(requests, incount, outcount, array_of_indices, array_of_statuses));
}

void Testall(int count, MPI_Request array_of_requests[], int *flag,
             MPI_Status array_of_statuses[]) {
  test_all({count, array_of_requests}, count, flag, array_of_statuses);
}

void Testany(int count, MPI_Request array_of_requests[], int *indx, int *flag, MPI_Status *status) {
  test_any({count, array_of_requests}, indx, flag, status);
}

void Testsome(int incount, MPI_Request array_of_requests[], int *outcount, int array_of_indices[],
              MPI_Status array_of_statuses[]) {
  RequestArray requests(incount, array_of_requests);
  requests.test(some_finished(requests, incount, outcount, array_of_indices, array_of_statuses));
}

void Request_get_status_all(int count, const MPI_Request array_of_requests[], int *flag,
                            MPI_Status *array_of_statuses) {
  test_all({count, array_of_requests, true}, count, flag, array_of_statuses);
}

void Request_get_status_any(int count, const MPI_Request array_of_requests[], int *indx, int *flag,
                            MPI_Status *status) {
  test_any({count, array_of_requests, true}, indx, flag, status);
}

void Request_get_status_some(int incount, const MPI_Request array_of_requests[], int *outcount,
                             int array_of_indices[], MPI_Status *array_of_statuses) {
  RequestArray requests(incount, array_of_requests, true);
  requests.test(some_finished(requests, incount, outcount, array_of_indices, array_of_statuses));
}

} // namespace weft::api
