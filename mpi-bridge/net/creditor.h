// A channel's side of flow control as a receiver: it tells its senders how much credit they have,
// by the rules of credit.h. Senders to a congested rank get none.
#pragma once

#include "net/router.h"

namespace weft::net {

class Creditor {
public:
  Creditor(Framer &framer, Router &router, CreditPool &pool)
      : framer_(framer), router_(router), pool_(pool) {}

  // After a frame with a message for `mailbox` that has spent or lacked credit.
  void top_up(Connection &connection, std::uint32_t mailbox, Recipient &recipient);

  void take_request(Connection &connection, const Note &note);
  bool has_requests() const { return !requests_.empty(); }
  void answer_requests(Recipient &recipient);

private:
  void recall_idle_credit();

  Framer &framer_;
  Router &router_;
  CreditPool &pool_;
  std::deque<std::pair<Connection *, Note>> requests_;
  Nanoseconds next_recall_ = 0;
};

} // namespace weft::net
