// How the bytes of a channel's messages move between nodes, once their RTS has matched.
//
// The receiver answers each RTS with one CTS, which says how many bytes are to go straight between
// the two buffers. The sender is free when those have left, so a CTS for none is the FIN.
//
// Where the transport has a handshake of its own, the bytes are handed to it early, with the RTS,
// so that the two handshakes overlap. A receiver that does not want them all has the transport drop
// them, and asks in its CTS for those that it wants.
#pragma once

#include "net/router.h"

namespace weft::net {

// The channel that an RTS came through, which must answer it.
inline int arrival_channel(const Rts &rts) { return static_cast<int>(rts.reply_to >> 16); }

class ChannelTransfers {
public:
  ChannelTransfers(Framer &framer, Router &router) : framer_(framer), router_(router) {}

  // With `carries`, the bytes follow the RTS in its packet.
  void send_rts(Connection &connection, const Outgoing &outgoing, bool carries, bool may_gather);
  void take_cts(Connection &connection, const std::byte *payload);

  // The answers of p2p/rendezvous.h. The first moves into.size bytes, which are not 0.
  void fetch(const Rts &rts, Transfer &into);
  void send_fin(const Rts &rts, bool cancelled);
  void discard(const Rts &rts);

  bool has_waiting_fetches() const { return !waiting_fetches_.empty(); }
  void start_fetches();

private:
  class BufferReceive;

  struct Cts {
    Transfer *sender;
    std::uint64_t size = 0; // that is still to be sent
    std::uint64_t tag = 0;
    std::uint64_t early_tag = 0; // of the RTS
    std::uint64_t is_cancelled = 0;
  };
  // A buffer that was handed to the transport with its RTS. Its CTS takes effect once the transport
  // is through with it.
  struct EarlySend final : Completion {
    void complete() override;

    ChannelTransfers *transfers = nullptr;
    ConnectionHandle to = nullptr;
    std::optional<Cts> cts;
    std::uint8_t uses = 0;
    bool is_in_use = false;
    bool has_left = false;
  };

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
};

} // namespace weft::net
