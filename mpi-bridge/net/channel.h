// One network channel (VCI) of this process. It polls its transport, puts the frames that arrive in
// order, and hands each packet to the part that it concerns.
//
// Every call needs `lock`, unless it says otherwise. Whoever polls a channel moves all its
// messages, whatever their ranks are doing. The packets that it sends to one mailbox keep their
// order. Its transport opens on first use. docs/network.md describes the protocols.
#pragma once

#include "base/locking.h"
#include "net/creditor.h"
#include "net/outbox.h"
#include "net/remote_memory.h"

namespace weft::net {

class Channel final : FrameSink {
public:
  Channel(ChannelOwner &owner, int process, int index)
      : watch(owner, index), owner_(owner), recipient_(&owner),
        framer_(owner, {process, index}, *this, watch) {}
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;
  ~Channel() = default;

  int index() const { return framer_.self.channel; }

  // Sends a message or a Cancel to a rank that polls `to`. A message's rts.sender is done when its
  // buffer is free. For `may_gather`, see Framer::submit().
  void send(ChannelId to, const Outgoing &outgoing, bool may_gather) {
    outbox_.send(router_.route_to(to), outgoing, may_gather);
  }
  // The same, but only if the message can leave at once and eagerly.
  bool try_send_eager(ChannelId to, const Outgoing &outgoing) {
    return outbox_.try_send_eager(router_.route_to(to), outgoing);
  }
  // Copies `head` and `body` as one payload. With `may_gather` it waits even outside a burst, since
  // the end of its epoch is likely to follow.
  void send_service(ChannelId to, Header header, ByteSpan head, ByteSpan body, bool may_gather) {
    framer_.send_in_order(router_.route_to(to), header, head, body, may_gather);
  }

  ChannelTransfers &transfers() { return transfers_; }
  RemoteMemory &memory() { return memory_; }

  void take_contact(int process, const Contact &contact, ByteSpan address);
  void close_idle_connections() { router_.close_idle(); }

  // True if something happened. Without `recipient`, packets go to the owner.
  bool poll(Recipient *recipient);
  // Polls as a stand-in, which does not count as attention.
  bool poll_for_others() { return framer_.is_open() && poll_transport(); }
  // Before a sleep. True if whatever arrives next makes network_descriptor() readable. Takes the
  // lock itself, and fails if another thread has it.
  bool arm();
  // The same, for a stand-in that holds the lock.
  bool arm_for_others();

  void add_message_counts(MessageCounts &counts) const;
  std::size_t connection_count() const { return router_.connections().size(); }
  std::uint64_t outstanding_credit() const { return credit_.outstanding(); }
  // Is called once no message of the job is under way any more.
  void close();

  ChannelWatch watch;
  ObjectLock lock;

private:
  bool poll_transport();
  void take_frame(ByteSpan frame, ByteSpan attachment) override;
  void take_early_frames(Connection &connection);
  void read_frame(Connection &connection, ByteSpan frame, ByteSpan attachment);
  bool take_packet(Connection &connection, const Header &header, const std::byte *payload,
                   ByteSpan attachment);
  void take_note(Connection &connection, const Note &note);

  ChannelOwner &owner_;
  Recipient *recipient_;
  std::int64_t frames_read_ = 0;
  CreditPool credit_;
  Framer framer_;
  Router router_{owner_, framer_, credit_};
  Creditor creditor_{framer_, router_, credit_};
  ChannelTransfers transfers_{framer_, router_};
  Outbox outbox_{framer_, transfers_};
  RemoteMemory memory_{framer_, router_};
};

} // namespace weft::net

namespace weft {
using net::Channel;
} // namespace weft
