#include "net/control.h"

#include "base/error.h"
#include "host/mpich.h"

#include <list>
#include <mutex>

namespace weft {
namespace {

struct Outgoing {
  ControlPayload payload;
  MPI_Request request = MPI_REQUEST_NULL;
};

struct Control {
  MPI_Comm comm = MPI_COMM_NULL;
  std::array<ControlHandler, static_cast<std::size_t>(ControlKind::Count)> handlers{};
  std::mutex mutex;
  std::list<Outgoing> outgoing;
  std::int64_t sent = 0;
  std::int64_t received = 0;
};

// Never destroyed: the progress thread still polls if the program exits without MPI_Finalize.
Control &control = *new Control;

bool is_sent(Outgoing &message) {
  int done = 0;
  check_transport(mpich.Test(&message.request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

} // namespace

void check_transport(int code) {
  if (code != MPI_SUCCESS) [[unlikely]]
    fatal("communication with another process failed: %s", error_text(code).c_str());
}

void open_control(MPI_Comm comm) { control.comm = comm; }

void on_control(ControlKind kind, ControlHandler handler) {
  control.handlers.at(static_cast<std::size_t>(kind)) = handler;
}

void send_control_payload(int process, ControlKind kind, const ControlPayload &payload) {
  const std::lock_guard guard(control.mutex);
  Outgoing &message = control.outgoing.emplace_back(payload);
  check_transport(mpich.Isend(message.payload.data(), sizeof payload, MPI_BYTE, process,
                              static_cast<int>(kind), control.comm, &message.request));
  ++control.sent;
}

bool poll_control() {
  ControlPayload payload;
  MPI_Status status;
  {
    const std::unique_lock guard(control.mutex, std::try_to_lock);
    if (!guard)
      return false;
    control.outgoing.remove_if(is_sent);
    // A probe, since a standing wildcard receive would slow the program's own messages.
    int found = 0;
    check_transport(mpich.Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, control.comm, &found, &status));
    if (found == 0)
      return false;
    check_transport(mpich.Recv(payload.data(), sizeof payload, MPI_BYTE, status.MPI_SOURCE,
                               status.MPI_TAG, control.comm, MPI_STATUS_IGNORE));
    ++control.received;
  }
  control.handlers.at(status.MPI_TAG)(status.MPI_SOURCE, payload);
  return true;
}

void add_control_traffic(Traffic &traffic) {
  const std::lock_guard guard(control.mutex);
  traffic.sent += control.sent;
  traffic.received += control.received;
  traffic.unfinished += static_cast<std::int64_t>(control.outgoing.size());
}

} // namespace weft
