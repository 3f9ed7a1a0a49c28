#include "p2p/remote.h"

#include "net/network.h"
#include "p2p/endpoint.h"
#include "p2p/receive.h"
#include "p2p/remote_variants.h"
#include "p2p/send.h"
#include "p2p/service.h"

#include <sched.h>

namespace weft {
namespace {

// Only a hint, since several services may wait at once.
constinit std::atomic<Channel *> awaited_by_service = nullptr;

// The progress thread, acting as the service, may have taken the core from the rank that holds the
// channel. That rank must then give the core back, or it would spin while the service stands still.
template <class Use> WEFT_INLINE void use_channel(Channel &channel, bool as_service, Use use) {
  if (const ObjectSection section{channel.lock, std::try_to_lock}) [[likely]]
    return use(channel);
  if (as_service)
    awaited_by_service.store(&channel, std::memory_order_relaxed);
  const ObjectSection section(channel.lock);
  if (as_service)
    awaited_by_service.store(nullptr, std::memory_order_relaxed);
  use(channel);
}

// For an endpoint without flows.
WEFT_INLINE void accept_arrival(Endpoint &endpoint, const net::Arrival &packet) {
  if (packet.attached.empty())
    return accept_packet(endpoint, packet.header, packet.payload);
  Header header = packet.header;
  header.kind = PacketKind::Eager;
  match_packet(endpoint, header, packet.attached.data(), packet.attached.size(), 0);
}

// False if the service is busy. Through its inbox, each packet would wake the progress thread.
bool try_serve(const net::Arrival &packet) {
  Endpoint *const service = services[packet.header.carrier].load(std::memory_order_acquire);
  const ObjectSection section(service->lock, std::try_to_lock);
  if (!section || service->progressing || !service->inbox.is_drained())
    return false;
  Counters *const own_counters = std::exchange(current_counters, service->counters);
  service->progressing = true;
  service->note_packet_past_inbox();
  accept_arrival(*service, packet);
  service->progressing = false;
  current_counters = own_counters;
  return true;
}

// The polling rank takes its own messages, and the service's, without the detour through an inbox.
class PollingRank final : public net::Recipient {
public:
  explicit PollingRank(Endpoint &endpoint) : endpoint_(endpoint) {}

  void deliver(const net::Arrival &packet) override {
    const Header &header = packet.header;
    // Only plain messages are matched here, since handling other packets may use another channel.
    if (header.carrier == endpoint_.address.mailbox && header.sequenced == 0 &&
        !endpoint_.messenger.has_flows.load(std::memory_order_relaxed) &&
        header.kind <= PacketKind::Pipelined && endpoint_.inbox.is_drained())
      accept_arrival(endpoint_, packet);
    else if (!is_service(header.carrier) || !try_serve(packet))
      net::put_in_inbox(packet);
  }
  bool is_congested(std::uint32_t mailbox) override { return inbox_of(mailbox).is_congested(); }

private:
  Endpoint &endpoint_;
};

// Packets between a rank and a service take the trunk of the rank's channel.
void send_outgoing(Endpoint &from, const Route &route, net::Outgoing outgoing, bool may_gather) {
  outgoing.header.carrier = route.to.mailbox;
  const bool is_to_service = is_service(route.to.mailbox);
  const bool is_from_service = is_service(from.address.mailbox);
  outgoing.serial = route.serial;
  // Without a number, only one channel keeps the order.
  const Endpoint &sender = route.is_numbered() || is_to_service ? from : from.messenger.main;
  Channel &channel = is_from_service ? *channel_for(route.to.mailbox)
                                     : *sender.channel.load(std::memory_order_relaxed);
  const net::ChannelId to{route.to.process,
                          is_to_service ? channel.index() : channel_index_for(route.to.mailbox)};
  if (settings.vci_policy == VciPolicy::RoundRobin && (route.is_numbered() || route.may_overtake) &&
      try_send_round_robin(from, to, outgoing)) [[unlikely]]
    return;
  count_packet_on_vci(channel.index());
  use_channel(channel, is_from_service, [&](Channel &own) { own.send(to, outgoing, may_gather); });
}

template <class Answer> void answer_rts(const Endpoint &receiver, const Rts &rts, Answer answer) {
  use_channel(channel_table->at(net::arrival_channel(rts)), is_service(receiver.address.mailbox),
              answer);
}

void finish_fetch(Transfer &transfer, bool /*cancelled*/) {
  auto &receive = static_cast<Request &>(transfer);
  if (const Bytes staged = std::move(receive.staging))
    receive.buffer.unpack(staged.get(), receive.size);
  receive.hold = {};
  receive.complete();
}

} // namespace

// A channel takes contiguous bytes, here and in fetch_remote().
void send_remote(Request &send, const Buffer &buffer, const Rts &rts, Protocol protocol,
                 bool may_gather) {
  if (!buffer.is_contiguous()) {
    send.staging = allocate_bytes(send.size);
    send.data = send.staging.get();
    buffer.pack(send.data);
  }
  const Route route = send.route;
  send_outgoing(*send.owner, route,
                {header_for(route, PacketKind::Rts, 0, buffer.type->element), rts, protocol},
                may_gather);
}

void cancel_remote_send(Endpoint &from, const Route &route, const Rts &rts) {
  send_outgoing(from, route, {header_for(route, PacketKind::Cancel, 0, 0), rts}, true);
}

void send_remote_packet(Endpoint &from, const Address &to, const Header &header,
                        std::span<const std::byte> payload) {
  use_channel(*from.channel.load(std::memory_order_relaxed), false, [&](Channel &channel) {
    channel.send_service({to.process, channel_index_for(to.mailbox)}, header, payload, {}, false);
  });
}

void fetch_remote(Request &receive, const Rts &rts) {
  receive.data = receive.buffer.data();
  if (!receive.buffer.is_contiguous()) {
    receive.staging.reset(new (std::nothrow) std::byte[receive.size]);
    receive.data = receive.staging.get();
    if (receive.data == nullptr) {
      receive.error = MPI_ERR_NO_MEM;
      receive.size = 0;
      send_remote_fin(*receive.owner, rts, false);
      return receive.end_receive();
    }
  }
  receive.on_done = finish_fetch;
  answer_rts(*receive.owner, rts,
             [&](Channel &channel) { channel.transfers().fetch(rts, receive); });
}

void send_remote_fin(Endpoint &receiver, const Rts &rts, bool cancelled) {
  answer_rts(receiver, rts,
             [&](Channel &channel) { channel.transfers().send_fin(rts, cancelled); });
}

void discard_remote(Endpoint &receiver, const Rts &rts) {
  answer_rts(receiver, rts, [&](Channel &channel) { channel.transfers().discard(rts); });
}

void send_to_remote_service(Endpoint &from, const Address &service, const Envelope &envelope,
                            std::span<const std::byte> head, std::span<const std::byte> body) {
  Channel &channel = *from.channel.load(std::memory_order_relaxed);
  count_message(Counter::vci_eager_messages, head.size() + body.size());
  count_packet_on_vci(channel.index());
  const ObjectSection section(channel.lock);
  channel.send_service({service.process, channel.index()},
                       {envelope, 0, PacketKind::Service, 0, 0, service.mailbox}, head, body,
                       !is_service(from.address.mailbox));
}

bool poll_channel(Channel &channel, Endpoint &endpoint) {
  if (awaited_by_service.load(std::memory_order_relaxed) == &channel) [[unlikely]]
    sched_yield();
  const ObjectSection section(channel.lock, std::try_to_lock);
  PollingRank recipient(endpoint);
  return section && channel.poll(&recipient);
}

bool poll_remote(Endpoint &endpoint) {
  if (settings.serial_progress) [[unlikely]]
    return poll_serially(endpoint);
  return poll_channel(*endpoint.channel.load(std::memory_order_relaxed), endpoint);
}

} // namespace weft
