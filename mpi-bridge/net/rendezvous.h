// A channel's messages that are announced by an RTS.
//
// The receiver answers each RTS with one CTS, which says how many bytes are to go straight between
// the two buffers. An eager RTS brings its bytes along, on credit, which saves that round trip. It
// carries a standard message that is too long for an inbox, and needs no answer then, or a short
// synchronous one.
//
// Where the transport has a handshake of its own, the bytes are handed to it early, with the RTS,
// so that the two handshakes overlap. A receiver that does not want them all has the transport drop
// them, and asks in its CTS for those that it wants.
#pragma once

#include "net/router.h"

namespace weft::net {

class Rendezvous {
public:
  Rendezvous(Framer &framer, Router &router) : framer_(framer), router_(router) {}

  // False if the transport has no room for the message, or credit is lacking.
  bool try_send_eager_rts(Connection &connection, const Outgoing &outgoing, bool may_gather);
  void send_rts(Connection &connection, const Outgoing &outgoing, bool may_gather);
  void take_cts(Connection &connection, const std::byte *payload);

  void take_rts(Connection &connection, Header header, const std::byte *payload,
                ByteSpan attachment, Recipient &recipient);
  // These are described in channel.h.
  static int arrival_channel(const Rts &rts) { return static_cast<int>(rts.reply_to >> 16); }
  void fetch(const Rts &rts, Transfer &into);
  void confirm_cancel(const Rts &rts);
  void discard(const Rts &rts);

  bool has_waiting_fetches() const { return !waiting_fetches_.empty(); }
  void start_fetches();
  // Whether the eager RTSs that no receive has matched hold too much to invite more.
  bool stores_too_much() const { return stored_bytes_ > std::size_t{8} << 20; }

private:
  class BufferReceive;
  struct RtsPayload;

  struct Cts {
    Transfer *sender;
    std::uint64_t size = 0; // that is still to be sent
    std::uint64_t tag = 0;
    std::uint32_t early_tag = 0; // of the RTS
    std::uint32_t is_cancelled = 0;
  };
  // A buffer that was handed to the transport with its RTS. Its CTS takes effect once the transport
  // is through with it.
  struct EarlySend final : Completion {
    void complete() override;

    Rendezvous *rendezvous = nullptr;
    ConnectionHandle to = nullptr;
    std::optional<Cts> cts;
    std::uint8_t uses = 0;
    bool is_in_use = false;
    bool has_left = false;
  };

  bool fits_transport(const Outgoing &outgoing) const;
  EarlySend *prepare_early_send(const Connection &connection, Rts &rts);
  void end_early_send(EarlySend &send);
  void obey(ConnectionHandle to, int process, const Cts &cts);
  Connection &origin_of(const Rts &rts);
  void receive_buffer(Connection &connection, std::uint64_t tag, Transfer *into);

  Framer &framer_;
  Router &router_;
  std::vector<std::unique_ptr<EarlySend>> early_sends_;
  std::deque<std::pair<Rts, Transfer *>> waiting_fetches_;
  unsigned running_fetches_ = 0;
  std::uint64_t next_tag_ = 0;
  RtsPayload *arriving_payload_ = nullptr;
  std::size_t stored_bytes_ = 0;
};

} // namespace weft::net
