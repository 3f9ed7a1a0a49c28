#include "host/background.h"

#include <memory>
#include <unordered_set>

namespace weft::host {
namespace {

struct Reductions {
  std::recursive_mutex background; // held while the progress thread may be in MPICH
  std::mutex mutex;
  // A freed handle may be handed out again before it is taken off.
  std::unordered_multiset<MPI_Request> requests;
};

// Never destroyed: the progress thread may look while the program exits.
Reductions &reductions = *new Reductions;

} // namespace

BackgroundAccess::BackgroundAccess(bool is_needed) {
  reductions.background.lock();
  is_kept_out = !is_needed && reductions_with_user_operators != 0;
}

BackgroundAccess::~BackgroundAccess() {
  is_kept_out = false;
  reductions.background.unlock();
}

void ReductionStart::begin() {
  *request_ = MPI_REQUEST_NULL;
  // Later rounds of the progress thread see the count. The lock waits for the present one.
  ++reductions_with_user_operators;
  const std::lock_guard guard(reductions.background);
}

void ReductionStart::end() {
  const std::lock_guard guard(reductions.mutex);
  if (*request_ != MPI_REQUEST_NULL)
    reductions.requests.insert(*request_);
  else
    --reductions_with_user_operators;
}

void RequestRelease::begin(int count, const MPI_Request *requests) {
  const std::lock_guard guard(reductions.mutex);
  for (int index = 0; requests != nullptr && index < count; ++index)
    if (reductions.requests.contains(requests[index])) {
      if (watched_ == nullptr)
        watched_ = new Places;
      watched_->emplace_back(requests + index, requests[index]);
    }
}

// A persistent request counts until it is freed.
void RequestRelease::end() {
  const std::unique_ptr<Places> places(watched_);
  const std::lock_guard guard(reductions.mutex);
  for (const auto &[place, request] : *places)
    if (const auto found = reductions.requests.find(request);
        *place == MPI_REQUEST_NULL && found != reductions.requests.end()) {
      reductions.requests.erase(found);
      --reductions_with_user_operators;
    }
}

} // namespace weft::host
