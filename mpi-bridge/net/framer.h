// A channel's transport, and the packing of packets into its frames.
#pragma once

#include "net/channel_watch.h"
#include "net/message_counts.h"

namespace weft::net {

class Framer {
public:
  Framer(ChannelOwner &owner, ChannelId self, FrameSink &sink, ChannelWatch &watch)
      : self(self), watch(watch), owner_(owner), sink_(sink) {}

  bool is_open() const { return transport_ != nullptr; }
  void open();
  void close() { transport_.reset(); }
  Transport &transport() { return *transport_; }
  const Backend::Limits &limits() const { return *limits_; }

  // Each begins a packet in the connection's open frame, and returns where its payload goes.
  std::byte *append(Connection &connection, const Header &header);
  std::byte *append(Connection &connection, const Outgoing &outgoing, PacketKind kind,
                    std::size_t size);
  // Sends the open frame. With `may_gather`, the later packets of a burst share frames, which leave
  // when they are full or the channel is polled.
  void submit(Connection &connection, bool may_gather);
  void flush(Connection &connection, ByteSpan attachment = {});
  // True if there was one.
  bool flush_open_frames();

  // Copies `head` and `body` as one payload, which keeps its place behind the backlog. With
  // `may_gather` it waits even outside a burst.
  void send_in_order(Connection &connection, Header header, ByteSpan head, ByteSpan body,
                     bool may_gather);
  // For the remote channel itself. It passes the backlog.
  template <class Payload> void send_own(Connection &connection, PacketKind kind, Payload payload) {
    std::memcpy(append(connection, {{}, sizeof payload, kind, 0, 0, 0}), &payload, sizeof payload);
    submit(connection, false);
  }
  void send_note(Connection &connection, Note note) {
    send_own(connection, PacketKind::Credit, note);
  }

  // What `work` sends shares frames, and leaves at its end. True if some did.
  template <class Work> WEFT_INLINE bool batch(Work work) {
    const bool is_nested = std::exchange(is_batching_, true);
    work();
    if (is_nested)
      return false;
    const bool has_sent = flush_open_frames();
    is_batching_ = false;
    watch.set_transferring(pending_ != 0);
    return has_sent;
  }
  void end_burst() { sends_in_burst_ = 0; }

  // These bracket an operation of the transport.
  void note_pending();
  void note_finished() { --pending_; }

  void add_message_counts(MessageCounts &counts) const;

  const ChannelId self;
  ChannelWatch &watch;

private:
  friend SendFrame;

  void gather(Connection &connection);
  void recycle(SendFrame *sent);

  ChannelOwner &owner_;
  FrameSink &sink_;
  std::unique_ptr<Transport> transport_;
  const Backend::Limits *limits_ = nullptr;
  bool is_batching_ = false;
  unsigned sends_in_burst_ = 0;
  std::vector<Connection *> gathering_;
  std::vector<std::unique_ptr<SendFrame>> spare_frames_;
  std::int64_t pending_ = 0;
  std::int64_t frames_sent_ = 0;
};

} // namespace weft::net
