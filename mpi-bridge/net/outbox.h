// A channel's sending side. It starts each message by its protocol, spends and asks for credit, and
// keeps in a connection's backlog what has to wait.
#pragma once

#include "net/channel_transfers.h"

namespace weft::net {

class Outbox {
public:
  Outbox(Framer &framer, ChannelTransfers &transfers) : framer_(framer), transfers_(transfers) {}

  void send(Connection &connection, const Outgoing &outgoing, bool may_gather);
  bool try_send_eager(Connection &connection, const Outgoing &outgoing);
  // Sends what it can of the backlog. Messages for a congested rank take the rendezvous.
  void resume(Connection &connection, std::optional<std::uint32_t> congested_mailbox = {});

  // For the kinds Congested and Recall.
  void take_note(Connection &connection, const Note &note);

private:
  bool start(Connection &connection, const Outgoing &outgoing, bool may_gather);
  void send_attached(Connection &connection, const Outgoing &outgoing);
  void request_credit(Connection &connection);

  Framer &framer_;
  ChannelTransfers &transfers_;
};

} // namespace weft::net
