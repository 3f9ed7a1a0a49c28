#include "host/library_progress.h"

#include "base/clock.h"
#include "host/communicators.h"

#include <algorithm>
#include <mutex>

namespace weft::host {
namespace {

// A turn may send only one message, and libfabric queues some hundred.
constexpr int turns_after_call = 512;
constexpr int turns_in_flush = 32;

struct Driving {
  std::mutex mutex; // guards all stores, and is held during a turn
  std::atomic<MPI_Comm> comm = MPI_COMM_NULL;
  std::atomic<int> turns_left = 0;
  std::atomic<Nanoseconds> last_turn = 0;
} constinit driving;

// One turn is due for each interval that has passed.
int turns_by_clock() {
  const Nanoseconds interval = library_has_lasting_work ? 250 * microsecond : 10 * millisecond;
  return static_cast<int>(
      std::min<Nanoseconds>((now() - driving.last_turn) / interval, turns_in_flush));
}

bool has_turns_left() { return library_was_called || driving.turns_left != 0; }

void take_turns(int most) {
  if (driving.comm == MPI_COMM_NULL || (!has_turns_left() && turns_by_clock() == 0))
    return;
  const std::unique_lock guard(driving.mutex, std::try_to_lock);
  if (!guard || driving.comm == MPI_COMM_NULL)
    return;
  int left = library_was_called.exchange(false)
                 ? turns_after_call
                 : std::max(driving.turns_left.load(), turns_by_clock());
  for (; most != 0 && left != 0; --most, --left)
    make_progress(driving.comm);
  driving.turns_left = left;
  driving.last_turn = now();
}

} // namespace

void start_driving_library(MPI_Comm comm) {
  const std::lock_guard guard(driving.mutex);
  if (driving.comm == MPI_COMM_NULL)
    driving.comm = comm;
}

void stop_driving_library() {
  const std::lock_guard guard(driving.mutex);
  driving.comm = MPI_COMM_NULL;
}

void drive_library() { take_turns(1); }

bool flush_library() {
  take_turns(turns_in_flush);
  return driving.comm != MPI_COMM_NULL && (has_turns_left() || library_has_lasting_work);
}

void flush_after_own_call() {
  library_was_called = true;
  take_turns(turns_after_call);
}

} // namespace weft::host
