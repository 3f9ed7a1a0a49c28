// One network channel (VCI) of this process, and its connections to the channels of others.
//
// Every call needs `lock`, unless it says otherwise. Whoever polls a channel moves all its
// messages, whatever their ranks are doing. The packets that it sends to one mailbox keep their
// order. Its transport opens on first use. docs/network.md describes the protocols.
#pragma once

#include "base/locking.h"
#include "net/connection.h"
#include "net/connection_budget.h"
#include "net/message_counts.h"

#include <optional>
#include <unordered_map>

namespace weft::net {

// Where the packets go that a channel receives.
class Recipient {
public:
  // May send on the channel, and answer an RTS. It must not poll.
  virtual void deliver(std::uint32_t mailbox, const Header &header, const std::byte *payload) = 0;
  // Whether that rank stores so much that it should get no more eager messages.
  virtual bool is_congested(std::uint32_t mailbox) = 0;

protected:
  ~Recipient() = default;
};

// What a channel needs from its process. Called under the channel's lock.
class ChannelOwner : public Recipient {
public:
  virtual Backend &backend() = 0;
  virtual void send_contact(int process, const Contact &contact, ByteSpan address) = 0;
  virtual ConnectionBudget &budget() = 0;
  // Has the channel polled at the next event on its descriptor.
  virtual void watch_descriptor(Channel &channel, int descriptor) = 0;
  // Has it polled whenever it is neglected. `descriptor` is -1 unless it was being watched.
  virtual void watch_by_clock(Channel &channel, int descriptor) = 0;

protected:
  ~ChannelOwner() = default;
};

class Channel final : FrameSink {
public:
  Channel(ChannelOwner &owner, int process, int index)
      : owner_(owner), recipient_(&owner), process_(process), index_(index) {}
  Channel(const Channel &) = delete;
  Channel &operator=(const Channel &) = delete;
  ~Channel() = default;

  int index() const { return index_; }

  // Sends a message or a Cancel to a rank that polls `to`. A message's rts.sender is done when its
  // buffer is free. With `may_gather`, the later packets of a burst share frames, which leave when
  // they are full or the channel is polled.
  void send(ChannelId to, const Outgoing &outgoing, bool may_gather);
  // The same, but only if the message can leave at once and eagerly.
  bool try_send_eager(ChannelId to, const Outgoing &outgoing);
  // Copies `head` and `body` as one payload. With `may_gather` it waits even outside a burst, since
  // the end of its epoch is likely to follow.
  void send_service(ChannelId to, Header header, ByteSpan head, ByteSpan body, bool may_gather);

  // The channel that an RTS came through, which must answer it in one of three ways.
  static int arrival_channel(const Rts &rts) { return static_cast<int>(rts.reply_to >> 16); }
  // Moves the first into.size bytes of the message to into.data. It may be done at once.
  void fetch(const Rts &rts, Transfer &into);
  void confirm_cancel(const Rts &rts);
  void discard(const Rts &rts);

  // RDMA over the trunk to `process`, which must have carried a message. The channel keeps each
  // memory until release(). expose() returns null if the network refuses.
  NetworkMemory *expose(std::span<std::byte> bytes, MemoryKey &key);
  NetworkMemory &reach(int process, const MemoryKey &key);
  void release(NetworkMemory &memory);
  void move_bytes(Direction direction, int process, NetworkMemory &memory, std::size_t offset,
                  Transfer &local);

  void take_contact(int process, const Contact &contact, ByteSpan address);

  // True if something happened. Without `recipient`, packets go to the owner.
  bool poll(Recipient *recipient);
  // Polls as a stand-in, which does not count as attention.
  bool poll_for_others();

  // Whether bytes are on their way that only this side's polling moves. Needs no lock.
  bool is_transferring() const { return is_transferring_.load(std::memory_order_relaxed); }
  // Before a sleep. True if whatever arrives next makes network_descriptor() readable. Takes the
  // lock itself, and fails if another thread has it.
  bool arm();
  // The same, for a stand-in that holds the lock.
  bool arm_for_others();

  // These need no lock.
  bool needs_clock() const { return watch_.load() == Watch::ByClock; }
  void note_event() { watch_.store(Watch::ByClock); }
  // It stands still while the channel is neglected.
  std::uint32_t polls_by_ranks() const { return polls_.load(std::memory_order_relaxed); }

  void add_message_counts(MessageCounts &counts) const;
  std::size_t connection_count() const { return connections_.size(); }
  std::uint64_t outstanding_credit() const { return credit_.outstanding(); }
  // Once the job has fallen silent.
  void close();

  ObjectLock lock;

private:
  friend SendFrame;
  class BufferOperation;
  struct RtsPayload;
  enum class Watch : std::uint8_t { Closed, ByClock, ByEvent };

  struct Cts {
    Transfer *sender;
    std::uint64_t size;
    std::uint64_t tag;
  };
  // The payload of a packet of the kind Credit.
  struct Note {
    enum class Kind : std::uint8_t {
      Update,      // its frame brings more credit
      Request,     // for the credit limit `amount`, to send to the mailbox `subject`
      Congested,   // refuses that request
      Recall,      // of all credit but `amount`
      Return,      // of `amount`
      Fence,       // behind the last detour to the channel `subject`
      FencePassed, // answers it
    };
    Kind kind;
    std::uint32_t subject;
    std::uint64_t amount;
  };
  struct CreditRequest {
    Connection *connection;
    Note note;
  };
  struct Fetch {
    Connection *connection;
    Transfer *sender;
    Transfer *into;
    std::uint64_t size; // that is sent
    std::uint32_t early_tag;
  };
  // A buffer that was handed to the transport with its RTS. It is done once the transport is
  // through with it, and the receiver has said whether it was received or cancelled.
  struct EarlySend final : Completion {
    void complete() override;

    Channel *channel = nullptr;
    Transfer *sender = nullptr;
    std::uint8_t uses = 0;
    bool has_left = false;
    bool is_answered = false;
    bool is_cancelled = false;
  };

  // channel.cpp: frames and polling.
  void open_transport();
  std::byte *append(Connection &connection, const Header &header);
  template <class Payload> void send_own(Connection &connection, PacketKind kind, Payload payload) {
    std::memcpy(append(connection, {{}, sizeof payload, kind, 0, 0, 0}), &payload, sizeof payload);
    submit(connection, false);
  }
  void submit(Connection &connection, bool may_gather);
  void gather(Connection &connection);
  void flush(Connection &connection, ByteSpan attachment = {});
  bool flush_open_frames();
  void recycle(SendFrame *sent);
  void note_pending();
  void note_finished();
  void ask_for_attention();
  void stop_watching_events();
  bool poll_transport();
  void take_frame(ByteSpan frame, ByteSpan attachment) override;
  void take_early_frames(Connection &connection);
  void read_frame(Connection &connection, ByteSpan frame, ByteSpan attachment);
  void take_packet(Connection &connection, const Header &header, const std::byte *payload,
                   ByteSpan attachment);
  void send_note(Connection &connection, Note note);
  void take_note(Connection &connection, const Note &note);

  // contact.cpp: connections.
  WEFT_INLINE Connection &route_to(ChannelId remote) {
    if (recent_ == nullptr || recent_remote_.process != remote.process ||
        recent_remote_.channel != remote.channel) [[unlikely]]
      return find_route(remote);
    return *recent_;
  }
  Connection &find_route(ChannelId remote);
  Connection *direct_route_to(ChannelId remote);
  std::uint32_t count_detour(ChannelId remote);
  void pass_fence(ChannelId remote);
  Connection &trunk_to(int process);
  Connection *find(ChannelId remote);
  Connection &add_connection(ChannelId remote);
  void greet(const Connection &connection, Contact::Kind kind, std::uint32_t packets = 0);
  void reroute(Connection &refused);

  // eager.cpp: the choice of protocol, credit and the backlog.
  bool start(Connection &connection, const Outgoing &outgoing, bool may_gather);
  std::byte *append_outgoing(Connection &connection, const Outgoing &outgoing, PacketKind kind,
                             std::size_t size);
  void send_eager(Connection &connection, const Outgoing &outgoing, bool may_gather);
  Deferred &defer(Connection &connection, const Outgoing &outgoing);
  void resume(Connection &connection, std::optional<std::uint32_t> congested_mailbox = {});
  void request_credit(Connection &connection);
  void take_congestion(Connection &connection, const Note &note);
  void answer_credit_requests();
  void top_up(Connection &connection, std::uint32_t mailbox);
  void recall_idle_credit();

  // rendezvous.cpp: messages that wait for their receive.
  void send_rts(Connection &connection, const Outgoing &outgoing, bool may_gather);
  bool try_send_eager_rts(Connection &connection, const Outgoing &outgoing, bool may_gather);
  void take_rts(Connection &connection, Header header, const std::byte *payload,
                ByteSpan attachment);
  Connection &origin_of(const Rts &rts);
  void start_fetches();
  void receive_buffer(const Fetch &fetch);
  void send_buffer(Connection &connection, const Cts &cts);
  void take_cancellation(const Rts &rts);
  EarlySend *prepare_early_send(const Connection &connection, Rts &rts);
  void answer_early_send(std::uint32_t tag, bool is_cancelled);
  void end_early_send(EarlySend &send);

  // remote_memory.cpp
  NetworkMemory *keep(std::unique_ptr<NetworkMemory> memory);

  ChannelOwner &owner_;
  Recipient *recipient_;
  const int process_;
  const int index_;
  std::unique_ptr<Transport> transport_;
  std::size_t attachment_limit_ = 0;
  bool sends_early_ = false;
  bool is_polling_ = false;

  std::unordered_map<std::uint64_t, Connection> connections_;
  std::uint32_t connections_made_ = 0;
  Connection *recent_ = nullptr;
  ChannelId recent_remote_{};
  std::unordered_map<std::uint64_t, std::uint32_t> detours_; // recent packets, by remote channel

  unsigned sends_since_poll_ = 0;
  std::vector<Connection *> open_connections_;
  std::vector<std::unique_ptr<SendFrame>> spare_frames_;
  std::int64_t pending_ = 0; // operations in the transport
  std::int64_t backlogs_ = 0;
  MessageCounts message_counts_;

  CreditPool credit_;
  std::deque<CreditRequest> credit_requests_;
  Nanoseconds next_recall_ = 0;
  // The mailbox of the last message that spent or lacked credit, in the frame being read.
  std::optional<std::uint32_t> spent_on_;

  std::deque<Fetch> waiting_fetches_;
  unsigned running_fetches_ = 0;
  std::uint64_t next_tag_ = 0;
  std::vector<std::unique_ptr<EarlySend>> early_sends_;
  RtsPayload *arriving_rts_payload_ = nullptr;
  std::size_t rts_payload_bytes_ = 0;
  std::unordered_map<const NetworkMemory *, std::unique_ptr<NetworkMemory>> memories_;

  unsigned polls_since_arming_ = 0;
  unsigned idle_polls_ = 0;
  // Written under the lock, and read by stand-ins.
  alignas(cache_line) std::atomic<std::uint32_t> polls_ = 0;
  std::atomic<bool> is_transferring_ = false;
  // Written by stand-ins too.
  alignas(cache_line) std::atomic<Watch> watch_ = Watch::Closed;
};

} // namespace weft::net

namespace weft {
using net::Channel;
} // namespace weft
