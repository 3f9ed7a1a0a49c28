#include "host/roll_call.h"

#include "base/clock.h"
#include "base/process.h"
#include "base/settings.h"
#include "host/mpich.h"

#include <array>
#include <thread>

namespace weft::host {
namespace {

// MPICH's MPI_Init ends with a barrier, so an answer is due at once.
constexpr double usual_patience = 10; // seconds
// The highest tag that every MPI allows.
constexpr int roll_call_tag = 32767;

} // namespace

// Each process hears from the one before it, so some process notices each one that is missing.
void call_roll() {
  if (process.size == 1)
    return;
  const int previous = (process.rank + process.size - 1) % process.size;
  std::array<MPI_Request, 2> requests{};
  check(mpich.Irecv(nullptr, 0, MPI_BYTE, previous, roll_call_tag, MPI_COMM_WORLD, &requests[0]));
  check(mpich.Isend(nullptr, 0, MPI_BYTE, (process.rank + 1) % process.size, roll_call_tag,
                    MPI_COMM_WORLD, &requests[1]));
  const double patience = settings.timeout > 0 ? std::max(settings.timeout, 2.0) : usual_patience;
  // Only the naps count, so that a job may be stopped and continued meanwhile.
  for (Nanoseconds napped = 0, nap = microsecond;; nap = std::min(2 * nap, millisecond)) {
    int done = 0;
    check(mpich.Test(&requests[0], &done, MPI_STATUS_IGNORE));
    if (done != 0)
      break;
    if (static_cast<double>(napped) > patience * second)
      fatal("process %d has not answered within %g s of MPI_Init: it is not linked with Weft, as "
            "all programs of a job must be, or cannot be reached (WEFT_TIMEOUT sets this limit)",
            previous, patience);
    std::this_thread::sleep_for(std::chrono::nanoseconds(nap));
    napped += nap;
  }
  check(mpich.Wait(&requests[1], MPI_STATUS_IGNORE));
}

} // namespace weft::host
