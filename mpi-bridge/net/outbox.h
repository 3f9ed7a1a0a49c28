// A channel's sending side. It starts each message by its protocol, spends and asks for credit, and
// keeps in a connection's backlog what has to wait.
#pragma once

#include "net/rendezvous.h"

namespace weft::net {

class Outbox {
public:
  Outbox(Framer &framer, Rendezvous &rendezvous) : framer_(framer), rendezvous_(rendezvous) {}

  void send(Connection &connection, const Outgoing &outgoing, bool may_gather);
  bool try_send_eager(Connection &connection, const Outgoing &outgoing);
  // Sends what it can of the backlog. Messages for a congested rank take the rendezvous.
  void resume(Connection &connection, std::optional<std::uint32_t> congested_mailbox = {});

  // For the kinds Congested and Recall.
  void take_note(Connection &connection, const Note &note);

private:
  bool start(Connection &connection, const Outgoing &outgoing, bool may_gather);
  void request_credit(Connection &connection);

  Framer &framer_;
  Rendezvous &rendezvous_;
};

} // namespace weft::net
