#include "p2p/remote.h"

#include "net/network.h"
#include "p2p/endpoint.h"
#include "p2p/receive.h"
#include "p2p/send.h"

namespace weft {
namespace {

// One packet on its way into a VCI, whose lock it holds.
class Departure {
public:
  WEFT_INLINE Departure(Endpoint &from, const Route &route) : route_(route) {
    // The service endpoint's peers rely on one fixed way.
    if (settings.vci_policy == VciPolicy::RoundRobin && route.to.mailbox != service_mailbox &&
        from.address.mailbox != service_mailbox) [[unlikely]] {
      take_next_channel(from);
    } else {
      channel_ = from.channel.load(std::memory_order_relaxed);
      channel_section_.emplace(channel_->lock);
    }
    link_ = &channel_->link_to(route.to.process, route.to.channel);
  }

  int channel_index() const { return channel_->index(); }

  WEFT_INLINE bool take_credit(std::size_t size) {
    return link_->take_credit(size + (is_sequenced(PacketKind::Eager) ? sizeof sequence_ : 0));
  }

  WEFT_INLINE void send(Header header, const void *payload, Transfer *sender, bool may_gather) {
    const std::size_t size = header.size;
    const std::size_t prefix = is_sequenced(header.kind) ? sizeof sequence_ : 0;
    header.size += prefix;
    header.sequenced = prefix != 0 ? 1 : 0;
    std::byte *place = channel_->append(*link_, header, route_.to.mailbox);
    if (prefix != 0) [[unlikely]] {
      sequence_.number = (*next_number_)++;
      std::memcpy(place, &sequence_, sizeof sequence_);
    }
    copy_bytes(place + prefix, payload, size);
    // A VCI that is not the rank's own is not flushed by its next progress.
    channel_->send(*link_, sender, may_gather && next_number_ == nullptr);
  }

private:
  // An offer keeps its place even so, for its withdrawal must not overtake it.
  bool is_sequenced(PacketKind kind) const {
    return next_number_ != nullptr && (!route_.may_overtake || kind != PacketKind::Eager);
  }

  void take_next_channel(Endpoint &from) {
    // Per thread: on a common count, threads in lockstep would each keep to one VCI.
    static WEFT_THREAD_LOCAL unsigned turn = 0;
    endpoint_section_.emplace(from.lock);
    sequence_.sender = from.address.identity();
    next_number_ = &from.sequencer.next_for(route_.to);
    for (Backoff backoff;; backoff.pause()) {
      channel_ = channels()[(from.address.channel + turn++) % channels().size()];
      if (channel_section_.emplace(channel_->lock, std::try_to_lock))
        return;
    }
  }

  const Route &route_;
  std::optional<ObjectSection> endpoint_section_;
  std::optional<ObjectSection> channel_section_;
  Channel *channel_ = nullptr;
  Channel::Link *link_ = nullptr;
  std::uint64_t *next_number_ = nullptr;
  SequenceNumber sequence_{};
};

void take_directly(void *endpoint, const Header &header, const std::byte *payload) {
  accept_packet(*static_cast<Endpoint *>(endpoint), header, payload);
}

bool poll_channel(Channel &channel, Endpoint &endpoint) {
  const Reader reader{endpoint.address.mailbox, &endpoint.inbox, &endpoint, take_directly};
  const ObjectSection section(channel.lock, std::try_to_lock);
  return section && channel.poll(&reader);
}

// WEFT_PROGRESS=serial: one thread at a time polls every VCI.
bool poll_serially(Endpoint &endpoint) {
  static constinit ObjectLock engine;
  bool worked = false;
  if (const ObjectSection section{engine, std::try_to_lock})
    for (Channel *channel : channels())
      worked |= poll_channel(*channel, endpoint);
  return worked;
}

} // namespace

void send_remote(Request &request, Rts rts, std::uint8_t element, SendMode mode, bool may_gather) {
  const Route &route = request.route;
  Departure departure(*request.owner, route);
  if (mode == SendMode::Standard && rts.size <= eager_limit && departure.take_credit(rts.size)) {
    count_message(Counter::vci_eager_messages, rts.size);
    departure.send(header_for(route, PacketKind::Eager, rts.size, element), rts.data, &request,
                   may_gather);
    return;
  }
  count_message(Counter::vci_direct_messages, rts.size);
  rts.reply_to = departure.channel_index();
  departure.send(header_for(route, PacketKind::Rts, sizeof rts, element), &rts, nullptr, false);
}

void cancel_remote_send(Request &request) {
  const Route route = request.route;
  const Rts rts{&request, nullptr, 0, process.rank, 0};
  Departure(*request.owner, route)
      .send(header_for(route, PacketKind::Cancel, sizeof rts, 0), &rts, nullptr, false);
}

void fetch_remote(Endpoint &receiver, const Rts &rts, Transfer &into) {
  Channel &channel = *receiver.channel.load(std::memory_order_relaxed);
  const ObjectSection section(channel.lock);
  channel.fetch(rts, into);
}

void confirm_remote_cancel(Endpoint &receiver, const Rts &rts) {
  Channel &channel = *receiver.channel.load(std::memory_order_relaxed);
  const ObjectSection section(channel.lock);
  channel.confirm_withdrawal(rts);
}

void send_to_remote_service(Endpoint &from, int process, const Envelope &envelope,
                            std::span<const std::byte> head, std::span<const std::byte> body) {
  const std::size_t size = head.size() + body.size();
  const Header header{envelope, static_cast<std::uint16_t>(size), PacketKind::Service, 0, 0, 0};
  Channel &channel = *from.channel.load(std::memory_order_relaxed);
  const ObjectSection section(channel.lock);
  Channel::Link &link = channel.link_to(process, channel.index());
  std::byte *payload = channel.append(link, header, service_mailbox);
  copy_bytes(payload, head.data(), head.size());
  copy_bytes(payload + head.size(), body.data(), body.size());
  count_message(Counter::vci_eager_messages, size);
  channel.send(link, nullptr, from.address.mailbox != service_mailbox);
}

bool poll_remote(Endpoint &endpoint) {
  return settings.serial_progress
             ? poll_serially(endpoint)
             : poll_channel(*endpoint.channel.load(std::memory_order_relaxed), endpoint);
}

} // namespace weft
