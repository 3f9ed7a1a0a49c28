// The unfinished operations of a transport that runs on MPICH.
#pragma once

#include "host/background.h"
#include "host/keyvals.h"
#include "host/mpich.h"
#include "net/backends/backends.h"

#include <deque>

namespace weft::net {

// The tag of a long buffer. Those below `first` belong to frames.
inline int buffer_tag(std::uint64_t number, int first) {
  // Every MPI allows at least that many.
  static const int tag_limit = host::predefined_attribute(MPI_TAG_UB).value_or(32767);
  return first + static_cast<int>(number / 2 % (tag_limit - first));
}

// `is_finished(request)` also frees a request that is.
template <bool (*is_finished)(MPI_Request &)> class MpiRequests {
public:
  // As Transport's sends: true if it has finished at once.
  bool track(MPI_Request request, Completion &done) {
    if (host::BackgroundAccess::may_poll() && is_finished(request))
      return true;
    running_.push_back({request, &done});
    return false;
  }

  // Its time follows the operations that finish, however many are running.
  bool finish_some() {
    bool worked = false;
    for (std::size_t misses = std::min<std::size_t>(running_.size(), 32);
         misses != 0 && !running_.empty();) {
      Running oldest = running_.front();
      running_.pop_front();
      if (is_finished(oldest.request)) {
        oldest.done->complete();
        worked = true;
      } else {
        running_.push_back(oldest);
        --misses;
      }
    }
    return worked;
  }

private:
  struct Running {
    MPI_Request request;
    Completion *done;
  };

  std::deque<Running> running_;
};

} // namespace weft::net
