// How a message is addressed.
#pragma once

#include "shm/packet.h"

#include <mpi.h>

namespace weft {

// Where a message goes, and what its receive must match.
struct Route {
  Address to;
  Envelope envelope;
  bool may_overtake = false;
  int rank = MPI_UNDEFINED; // of the receiver, for reports
  // Only for a message of a flow, whose `to` may be another endpoint than the receiver's main one.
  std::uint32_t main_mailbox = 0;
  Serial serial{};

  WEFT_INLINE bool is_numbered() const { return serial.generation != 0; }
  Route unnumbered() const {
    return {{to.process, is_numbered() ? main_mailbox : to.mailbox, to.place},
            envelope,
            may_overtake,
            rank};
  }
};

enum class SendMode : std::uint8_t { Standard, Synchronous };

} // namespace weft
