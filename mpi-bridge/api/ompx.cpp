// The functions of <ompx_mpi.h>.

#include "api/entry.h"
#include "api/request_completion.h"
#include "diagnostics/stats.h"
#include "openmp/hooks.h"
#include "openmp/on_demand.h"
#include "p2p/service.h"

namespace weft {
namespace {

// For functions that have no way to return an error.
template <class Body> MPI_Comm comm_or_end(const char *call, Body body) {
  const CallSection section;
  current_call = call;
  try {
    return body();
  } catch (const std::exception &) {
    fatal("%s: %s", call, current_error().what());
  }
}

class Detached : public Operation {
public:
  Detached(std::span<const MPI_Request> requests, std::uintptr_t event)
      : requests_(requests.rbegin(), requests.rend()), event_(event) {}

  bool advance() override {
    for (; !requests_.empty(); requests_.pop_back())
      if (!try_finish(requests_.back()))
        return false;
    openmp->fulfill_event(event_);
    return true;
  }
  std::string describe() const override { return "ompx_mpi_detach"; }
  bool needs_polling() const override {
    // Only a request at the main endpoint rings its doorbell.
    return !requests_.empty() &&
           (!is_weft_handle(requests_.back(), MPI_REQUEST_NULL) ||
            RequestPool::find(requests_.back())->owner->messenger.has_thread_endpoints());
  }

private:
  static bool try_finish(MPI_Request &handle) {
    if (!is_weft_handle(handle, MPI_REQUEST_NULL))
      return host::test(handle, MPI_STATUS_IGNORE);
    UserRequest &own = *RequestPool::find(handle);
    if (Messenger &rank = own.owner->messenger; !own.is_complete() && rank.has_thread_endpoints())
      progress_neglected_endpoints(rank);
    // A failure calls an error handler.
    if (!own.is_complete() || (own.error != MPI_SUCCESS && !may_run_user_code(*own.owner)))
      return false;
    try {
      if (own.active)
        api::finish(own, handle, MPI_STATUS_IGNORE);
    } catch (const std::exception &) {
      raise_current_error("ompx_mpi_detach", 0);
    }
    return true;
  }

  std::vector<MPI_Request> requests_;
  std::uintptr_t event_;
};

void detach(int count, MPI_Request *requests, std::uintptr_t event) {
  if (count < 0)
    fail(MPI_ERR_COUNT, "count %d is negative", count);
  const std::span handles(count != 0 ? &required(requests, "requests") : nullptr, count);
  auto operation = std::make_unique<Detached>(handles, event);
  for (const MPI_Request handle : handles)
    api::own_request(handle);
  // A persistent request of Weft's stays the user's, and is inactive once the event is fulfilled.
  for (MPI_Request &handle : handles)
    if (const UserRequest *own = api::own_request(handle); own == nullptr || !own->persistent)
      handle = MPI_REQUEST_NULL;
  Endpoint &endpoint = current_rank() != nullptr ? current_messenger->main : start_service();
  submit_detached(endpoint, std::move(operation));
  // All of the rank's threads may go on to compute.
  endpoint.entrust_to_progress_thread();
}

} // namespace
} // namespace weft

using namespace weft;

WEFT_EXPORT void ompx_mpi_push_clause(MPI_Comm parent, int uniform, const char *where) {
  push_clause(parent, uniform != 0, where);
}

WEFT_EXPORT MPI_Comm ompx_mpi_comm() {
  require_fork("ompx_mpi_comm");
  return comm_or_end("ompx_mpi_comm", team_comm);
}

WEFT_EXPORT MPI_Comm ompx_mpi_comm_from(MPI_Comm parent) {
  require_fork("ompx_mpi_comm_from", parent);
  return comm_or_end("ompx_mpi_comm_from", [&] { return team_comm_over(parent); });
}

WEFT_EXPORT MPI_Comm ompx_mpi_parent(MPI_Comm comm) {
  require_running_mpi("ompx_mpi_parent");
  return comm_or_end("ompx_mpi_parent", [&] {
    MPI_Comm handle = comm;
    const Comm *found = find_comm(handle);
    if (found == nullptr)
      fail(MPI_ERR_COMM, "%#x is not a thread communicator", comm);
    return parent_handle_for(found->owner.team_handle);
  });
}

WEFT_EXPORT int ompx_mpi_detach(int n, MPI_Request *requests, std::uintptr_t event) {
  require_fork("ompx_mpi_detach");
  return enter("ompx_mpi_detach", 0, [&] {
    detach(n, requests, event);
    return MPI_SUCCESS;
  });
}

WEFT_EXPORT long long ompx_mpi_counter(const char *name) {
  return settings.stats != StatsFormat::Off && current_counters != nullptr && name != nullptr
             ? read_counter(*current_counters, name)
             : -1;
}
