// Many processes' channels in one thread, joined through memory. Include it in
// one source file, which it gives the bridge's channel code.
#pragma once

#include "expect.h"

// NOLINTBEGIN(bugprone-suspicious-include)
#include "net/backends/simulated.cpp"
#include "net/channel.cpp"
#include "net/channel_transfers.cpp"
#include "net/creditor.cpp"
#include "net/framer.cpp"
#include "net/outbox.cpp"
#include "net/router.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include <stdexcept>

// NOLINTBEGIN(misc-definitions-in-headers)
void weft::net::fail_connection(int /*process*/, const char *cause) {
  throw std::runtime_error(cause);
}
void weft::ObjectLock::wait_for_lock() { abort(); }
bool weft::ObjectLock::try_lock_kept() { abort(); }
bool weft::ObjectLock::settle_with_keeper() { abort(); }
weft::Timeline &weft::Timeline::make() { abort(); }
// NOLINTEND(misc-definitions-in-headers)

using namespace weft;
using namespace weft::net;

class MemoryTransport;
using Directory = std::map<std::pair<int, int>, MemoryTransport *>;

class MemoryTransport final : public Transport {
public:
  MemoryTransport(Directory &directory, ChannelId self, FrameSink &sink)
      : directory_(directory), self_(self.process, self.channel), sink_(sink) {
    directory_[self_] = this;
  }
  ~MemoryTransport() override { directory_.erase(self_); }

  ByteSpan address() override { return {}; }
  ConnectionHandle connect(ChannelId remote, ByteSpan /*address*/) override {
    return std::bit_cast<ConnectionHandle>(remote);
  }
  void disconnect(ConnectionHandle /*connection*/) override { ++disconnects; }
  bool send_frame(ConnectionHandle to, ByteSpan frame, ByteSpan attachment,
                  Completion & /*done*/) override {
    // A process that has left is still asked to return its credit.
    if (const auto found = directory_.find(key_of_handle(to));
        found != directory_.end())
      found->second->frames_.push_back(
          {{frame.begin(), frame.end()},
           {attachment.begin(), attachment.end()}});
    return true;
  }
  bool send_buffer(ConnectionHandle to, std::uint64_t tag, ByteSpan bytes,
                   Completion &done) override {
    auto &receiver = *directory_.at(key_of_handle(to));
    EXPECT(
        receiver.offered_.try_emplace(tag, Offer{this, bytes, &done}).second);
    receiver.match(tag);
    return false;
  }
  bool receive_buffer(ConnectionHandle /*from*/, std::uint64_t tag,
                      std::span<std::byte> bytes, Completion &done) override {
    EXPECT(posted_.try_emplace(tag, bytes, &done).second);
    most_posted = std::max(most_posted, posted_.size());
    match(tag);
    return false;
  }
  // As on verbs, it raises no event for what has arrived already.
  bool arm() override { return true; }
  bool poll() override {
    const auto frames = std::exchange(frames_, {});
    const auto filled = std::exchange(filled_, {});
    for (const EarlyFrame &frame : frames)
      sink_.take_frame(frame.frame, frame.attachment);
    for (Completion *done : filled)
      done->complete();
    return !frames.empty() || !filled.empty();
  }

  static inline std::size_t most_posted = 0;
  static inline std::size_t disconnects = 0;

private:
  struct Offer {
    MemoryTransport *sender;
    ByteSpan bytes;
    Completion *done;
  };

  static std::pair<int, int> key_of_handle(ConnectionHandle handle) {
    const auto remote = std::bit_cast<ChannelId>(handle);
    return {remote.process, remote.channel};
  }

  void match(std::uint64_t tag) {
    if (!offered_.contains(tag) || !posted_.contains(tag))
      return;
    const Offer offer = offered_.extract(tag).mapped();
    const auto [into, done] = posted_.extract(tag).mapped();
    EXPECT(into.size() == offer.bytes.size() || into.size() == 1);
    if (into.size() == offer.bytes.size())
      std::ranges::copy(offer.bytes, into.begin());
    filled_.push_back(done);
    offer.sender->filled_.push_back(offer.done);
  }

  std::map<std::uint64_t, Offer> offered_;
  Directory &directory_;
  std::pair<int, int> self_;
  FrameSink &sink_;
  std::vector<EarlyFrame> frames_;
  std::map<std::uint64_t, std::pair<std::span<std::byte>, Completion *>>
      posted_;
  std::vector<Completion *> filled_;
};

class MemoryBackend final : public Backend {
public:
  MemoryBackend(Directory &directory, int process)
      : directory_(directory), process_(process) {
    limits.attachment = longest_attachment;
    limits.has_rendezvous = true;
  }
  std::unique_ptr<Transport> open(int channel, FrameSink &sink) override {
    return std::make_unique<MemoryTransport>(
        directory_, ChannelId{process_, channel}, sink);
  }

private:
  Directory &directory_;
  int process_;
};

struct Done : Transfer {
  explicit Done(std::span<std::byte> bytes = {}) {
    data = bytes.data();
    size = bytes.size();
    on_done = [](Transfer &transfer, bool cancelled) {
      auto &self = static_cast<Done &>(transfer);
      EXPECT(!std::exchange(self.is_done, true));
      self.is_cancelled = cancelled;
    };
  }
  bool is_done = false;
  bool is_cancelled = false;
};

struct Packet {
  Header header;
  std::vector<std::byte> payload;
};

class SimulatedProcess;

struct Fabric {
  Directory transports;
  std::map<int, SimulatedProcess *> processes;
  // Of the simulated network; 0 for none.
  std::uint32_t seed = 0;
  std::uint32_t failure_period = 0;

  bool poll();
  void settle() {
    while (poll()) {
    }
  }
};

// Rank N has mailbox N and polls channel N. It stores all that arrives.
class SimulatedProcess final : ChannelOwner {
public:
  static constexpr std::size_t storage_limit = std::size_t{16} << 20;

  struct Rank {
    std::deque<Packet> unexpected;
    std::size_t stored = 0;
    bool drops_packets = false;
    std::size_t packets = 0;
  };

  SimulatedProcess(Fabric &fabric, int number, int threads)
      : number(number), ranks(threads), fabric_(fabric),
        backend_(std::make_unique<MemoryBackend>(fabric.transports, number)) {
    if (fabric.seed != 0)
      backend_ = simulate_bad_network(std::move(backend_), number, fabric.seed,
                                      fabric.failure_period);
    budget_ = std::make_unique<ConnectionBudget>(backend_->limits);
    for (int index = 0; index < threads; ++index)
      channels.emplace_back(static_cast<ChannelOwner &>(*this), number, index);
    fabric.processes[number] = this;
  }
  ~SimulatedProcess() { fabric_.processes.erase(number); }

  // The envelope's source is the sender's number among all ranks.
  void send(int thread, ChannelId to, int tag, Done &message,
            PacketKind kind = PacketKind::Eager, bool may_gather = true) {
    const int source = number * static_cast<int>(ranks.size()) + thread;
    const auto mailbox = static_cast<std::uint32_t>(to.channel);
    const Occasion occasion =
        kind == PacketKind::Eager ? Occasion::Send : Occasion::SynchronousSend;
    Outgoing outgoing{{{0, source, tag}, 0, kind, 0, 0, mailbox},
                      {&message, {}, message.size, number, 0}};
    if (kind != PacketKind::Cancel) {
      outgoing.header.kind = PacketKind::Rts;
      outgoing.protocol = protocol_for(occasion, Distance::Network,
                                       Packing::Contiguous, message.size)
                              .protocol;
      outgoing.rts.is_held_back =
          occasion == Occasion::Send && outgoing.protocol != Protocol::Rts;
    }
    channels[thread].send(to, outgoing, may_gather);
  }

  Packet take(int thread) {
    Rank &rank = ranks[thread];
    Packet packet = std::move(rank.unexpected.front());
    rank.unexpected.pop_front();
    rank.stored -= packet.payload.size();
    return packet;
  }

  ChannelTransfers &transfers_of(const Rts &rts) {
    return channels[arrival_channel(rts)].transfers();
  }

  // Answers an RTS as p2p/rendezvous.cpp does.
  void fetch(const Packet &packet, Done &into) {
    const auto rts = load_as<Rts>(packet.payload.data());
    if (packet.payload.size() == sizeof rts && into.size != 0)
      return transfers_of(rts).fetch(rts, into);
    transfers_of(rts).send_fin(rts, false);
    std::copy_n(packet.payload.begin() + sizeof rts, into.size, into.data);
    into.on_done(into, false);
  }

  // As the channel table does, if the budget calls for it.
  void close_idle_connections(Nanoseconds time) {
    if (budget_->begin_search(time))
      for (Channel &channel : channels)
        channel.close_idle_connections();
  }

  bool take_contacts() {
    const auto contacts = std::exchange(contacts_, {});
    for (const auto &[sender, contact] : contacts)
      channels[contact.to_channel].take_contact(sender, contact, {});
    return !contacts.empty();
  }

  const int number;
  std::vector<Rank> ranks;
  std::deque<Channel> channels;

private:
  void deliver(const Arrival &arrival) override {
    Rank &rank = ranks[arrival.header.carrier];
    ++rank.packets;
    if (rank.drops_packets)
      return;
    const ByteSpan payload =
        arrival.attached.empty()
            ? ByteSpan(arrival.payload, arrival.header.size)
            : arrival.attached;
    rank.unexpected.push_back(
        {arrival.header, {payload.begin(), payload.end()}});
    rank.stored += payload.size();
  }
  bool is_congested(std::uint32_t mailbox) override {
    return ranks[mailbox].stored > storage_limit;
  }
  Backend &backend() override { return *backend_; }
  void send_contact(int process, const Contact &contact,
                    ByteSpan /*address*/) override {
    fabric_.processes.at(process)->contacts_.emplace_back(number, contact);
  }
  ConnectionBudget &budget() override { return *budget_; }
  void watch_descriptor(int /*channel*/, int /*descriptor*/) override {}
  void watch_by_clock(int /*channel*/, int /*descriptor*/) override {}

  Fabric &fabric_;
  std::unique_ptr<Backend> backend_;
  std::vector<std::pair<int, Contact>> contacts_;
  std::unique_ptr<ConnectionBudget> budget_;
};

inline bool Fabric::poll() {
  bool worked = false;
  for (const auto &[number, process] : processes) {
    worked |= process->take_contacts();
    for (Channel &channel : process->channels)
      worked |= channel.poll(nullptr);
  }
  return worked;
}
