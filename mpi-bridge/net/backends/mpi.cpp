// MPICH's ordinary channel. It probes for frames, so one buffer serves all remote channels, and no
// standing wildcard receive slows the program's own messages.
#include "base/counters.h"
#include "base/error.h"
#include "net/backends/mpi_requests.h"
#include "net/frame.h"

namespace weft::net {
namespace {

bool test_request(MPI_Request &request) {
  int done = 0;
  check_transport(mpich.Test(&request, &done, MPI_STATUS_IGNORE));
  return done != 0;
}

class MpiTransport final : public Transport {
public:
  MpiTransport(MPI_Comm comm, FrameSink &sink) : comm_(comm), sink_(sink) {}

  ByteSpan address() override { return {}; }
  ConnectionHandle connect(ChannelId /*remote*/, ByteSpan /*address*/) override { return nullptr; }

  bool send_frame(ConnectionHandle /*to*/, ByteSpan frame, ByteSpan /*attachment*/,
                  Completion &done) override {
    return send(frame_tag, frame, done);
  }
  bool send_buffer(ConnectionHandle /*to*/, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    return send(buffer_tag(tag, frame_tag + 1), bytes, done);
  }
  bool receive_buffer(ConnectionHandle /*from*/, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.Irecv_c(bytes.data(), std::ssize(bytes), MPI_BYTE, done.process,
                                  buffer_tag(tag, frame_tag + 1), comm_, &request));
    return requests_.track(request, done);
  }

  bool poll() override {
    if (!host::BackgroundAccess::may_poll())
      return false;
    count(Counter::lines_polled);
    // A probe that fails may have brought a frame in, for the next one to find.
    bool worked = receive_frame();
    worked = worked || receive_frame();
    return requests_.finish_some() || worked;
  }

private:
  static constexpr int frame_tag = 0;

  bool send(int tag, ByteSpan bytes, Completion &done) {
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.Isend_c(bytes.data(), std::ssize(bytes), MPI_BYTE, done.process, tag,
                                  comm_, &request));
    return requests_.track(request, done);
  }

  // The receive of a long frame may need its sender's progress, so this must not wait for it.
  bool receive_frame() {
    if (arriving_ == MPI_REQUEST_NULL) {
      int found = 0;
      MPI_Message message = MPI_MESSAGE_NULL;
      check_transport(
          mpich.Improbe(MPI_ANY_SOURCE, frame_tag, comm_, &found, &message, MPI_STATUS_IGNORE));
      if (found == 0)
        return false;
      check_transport(mpich.Imrecv(frame_.data(), Frame::capacity, MPI_BYTE, &message, &arriving_));
    }
    if (test_request(arriving_))
      sink_.take_frame(frame_, {});
    return true;
  }

  MPI_Comm comm_;
  FrameSink &sink_;
  MpiRequests<test_request> requests_;
  MPI_Request arriving_ = MPI_REQUEST_NULL;
  std::array<std::byte, Frame::capacity> frame_;
};

class MpiBackend final : public Backend {
public:
  MpiBackend(MPI_Comm world, std::string reason) {
    check_transport(mpich.Comm_dup(world, &comm_));
    limits.reason = std::move(reason);
  }
  ~MpiBackend() override { mpich.Comm_free(&comm_); }

  std::unique_ptr<Transport> open(int /*channel*/, FrameSink &sink) override {
    return std::make_unique<MpiTransport>(comm_, sink);
  }

private:
  MPI_Comm comm_ = MPI_COMM_NULL;
};

} // namespace

std::unique_ptr<Backend> make_mpi_backend(MPI_Comm world, std::string reason) {
  return std::make_unique<MpiBackend>(world, std::move(reason));
}

void check_transport(int code) {
  if (code != MPI_SUCCESS) [[unlikely]]
    fatal("communication with another process failed: %s", error_text(code).c_str());
}

} // namespace weft::net
