// What a channel needs from the rest of its process. All is called under the channel's lock.
#pragma once

#include "net/connection.h"
#include "net/connection_budget.h"

namespace weft::net {

// A packet for the mailbox that its header's `carrier` names. The bytes last for the call.
struct Arrival {
  Header header;
  const std::byte *payload;
  ByteSpan attached; // the message, if the kind is Pipelined
};

// Where the packets go that a channel receives.
class Recipient {
public:
  // May send on the channel, and answer an RTS. It must not poll.
  virtual void deliver(const Arrival &packet) = 0;
  // Whether that rank stores so much that it should get no more eager messages.
  virtual bool is_congested(std::uint32_t mailbox) = 0;

protected:
  ~Recipient() = default;
};

class ChannelOwner : public Recipient {
public:
  virtual Backend &backend() = 0;
  virtual void send_contact(int process, const Contact &contact, ByteSpan address) = 0;
  virtual ConnectionBudget &budget() = 0;
  // Has the channel polled at the next event on its descriptor.
  virtual void watch_descriptor(int channel, int descriptor) = 0;
  // Has it polled whenever it is neglected. `descriptor` is -1 unless it was being watched.
  virtual void watch_by_clock(int channel, int descriptor) = 0;

protected:
  ~ChannelOwner() = default;
};

} // namespace weft::net
