// MPICH's streams: one reserved VCI for each channel, inside which MPICH takes no lock. A receive
// on one must name its source process and VCI, so each connection has receives of its own.
#include "base/counters.h"
#include "net/backends/mpi_requests.h"
#include "net/backends/stream_reservation.h"
#include "net/frame.h"

namespace weft::net {
namespace {

// Unlike MPI_Test, it makes no progress.
bool free_if_complete(MPI_Request &request) {
  if (mpich.X_Request_is_complete(request) == 0)
    return false;
  check_transport(mpich.Wait(&request, MPI_STATUS_IGNORE));
  return true;
}

class StreamTransport final : public Transport {
public:
  StreamTransport(MPI_Comm multiplex, int index, MPIX_Stream stream, FrameSink &sink)
      : comm_(multiplex), index_(index), stream_(stream), sink_(sink) {}

  ~StreamTransport() override {
    for (const auto &source : sources_)
      for (MPI_Request &receive : source->receives) {
        if (mpich.X_Request_is_complete(receive) == 0)
          mpich.Cancel(&receive);
        mpich.Wait(&receive, MPI_STATUS_IGNORE);
      }
  }

  ByteSpan address() override { return {}; }

  ConnectionHandle connect(ChannelId remote, ByteSpan /*address*/) override {
    Source &source = *sources_.emplace_back(std::make_unique_for_overwrite<Source>());
    source.remote = remote;
    for (unsigned slot = 0; slot < depth; ++slot)
      post_receive(source, slot);
    return &source;
  }

  // MPICH does not match on the sending VCI, so that is a frame's tag.
  bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan /*attachment*/,
                  Completion &done) override {
    return send(to, index_, frame, done);
  }
  bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    return send(to, buffer_tag(tag, stream_limit), bytes, done);
  }
  bool receive_buffer(ConnectionHandle from, std::uint64_t tag, std::span<std::byte> bytes,
                      Completion &done) override {
    const ChannelId remote = static_cast<Source *>(from)->remote;
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.X_Stream_irecv_c(bytes.data(), std::ssize(bytes), MPI_BYTE,
                                           remote.process, buffer_tag(tag, stream_limit), comm_,
                                           remote.channel, index_, &request));
    return requests_.track(request, done);
  }

  bool poll() override {
    if (!host::BackgroundAccess::may_poll())
      return false;
    // Receives are posted again only now, so that they do not delay the answer to a frame.
    for (const auto &[source, slot] : taken_) {
      check_transport(mpich.Wait(&source->receives[slot], MPI_STATUS_IGNORE));
      post_receive(*source, slot);
    }
    taken_.clear();
    check_transport(mpich.X_Stream_progress(stream_));
    for (const auto &source : sources_)
      take_frames(*source);
    count(Counter::lines_polled, sources_.size());
    return requests_.finish_some() || !taken_.empty();
  }

private:
  static constexpr unsigned depth = 4;

  struct Source {
    ChannelId remote;
    unsigned oldest = 0;
    std::array<MPI_Request, depth> receives;
    std::array<std::array<std::byte, Frame::capacity>, depth> frames;
  };

  void post_receive(Source &source, unsigned slot) {
    check_transport(mpich.X_Stream_irecv(source.frames[slot].data(), Frame::capacity, MPI_BYTE,
                                         source.remote.process, source.remote.channel, comm_,
                                         source.remote.channel, index_, &source.receives[slot]));
  }

  void take_frames(Source &source) {
    for (unsigned left = depth;
         left != 0 && mpich.X_Request_is_complete(source.receives[source.oldest]) != 0; --left) {
      const unsigned slot = std::exchange(source.oldest, (source.oldest + 1) % depth);
      taken_.emplace_back(&source, slot);
      sink_.take_frame(source.frames[slot], {});
    }
  }

  bool send(ConnectionHandle to, int tag, ByteSpan bytes, Completion &done) {
    const ChannelId remote = static_cast<Source *>(to)->remote;
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.X_Stream_isend_c(bytes.data(), std::ssize(bytes), MPI_BYTE,
                                           remote.process, tag, comm_, index_, remote.channel,
                                           &request));
    return requests_.track(request, done);
  }

  MPI_Comm comm_;
  int index_;
  MPIX_Stream stream_;
  FrameSink &sink_;
  std::vector<std::unique_ptr<Source>> sources_;
  std::vector<std::pair<Source *, unsigned>> taken_;
  MpiRequests<free_if_complete> requests_;
};

class StreamsBackend final : public Backend {
public:
  StreamsBackend(MPI_Comm world, int wanted) : streams_(create_streams(wanted)) {
    // MPICH looks a remote channel's VCI up in the sender's own table, so all need the same
    // streams.
    int count = static_cast<int>(streams_.size());
    check_transport(mpich.Allreduce(MPI_IN_PLACE, &count, 1, MPI_INT, MPI_MIN, world));
    keep_streams(count);
    limits.channels = count;
    limits.reason = StreamReservation::why_limited();
    if (count != 0)
      check_transport(
          mpich.X_Stream_comm_create_multiplex(world, count, streams_.data(), &multiplex_));
  }

  ~StreamsBackend() override {
    if (multiplex_ != MPI_COMM_NULL)
      mpich.Comm_free(&multiplex_);
    keep_streams(0);
  }

  std::unique_ptr<Transport> open(int channel, FrameSink &sink) override {
    return std::make_unique<StreamTransport>(multiplex_, channel, streams_[channel], sink);
  }

private:
  void keep_streams(int count) {
    for (; std::ssize(streams_) > count; streams_.pop_back())
      check_transport(mpich.X_Stream_free(&streams_.back()));
  }

  std::vector<MPIX_Stream> streams_;
  MPI_Comm multiplex_ = MPI_COMM_NULL;
};

} // namespace

std::unique_ptr<Backend> make_streams_backend(MPI_Comm world, int wanted) {
  auto backend = std::make_unique<StreamsBackend>(world, wanted);
  if (backend->limits.channels != 0)
    return backend;
  return make_mpi_backend(world, wanted == 0 ? backend->limits.reason
                                             : "MPICH has reserved no VCI, as when MPI_T or a "
                                               "session starts it before MPI_Init");
}

} // namespace weft::net
