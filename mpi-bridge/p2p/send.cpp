#include "p2p/send.h"

#include "base/process.h"
#include "p2p/caretaker.h"
#include "p2p/service.h"
#include "p2p/wait.h"
#include "transport/network.h"

namespace weft {
namespace {

void finish_send(Transfer &transfer, bool withdrawn) {
  auto &request = static_cast<Request &>(transfer);
  request.cancelled = withdrawn;
  request.staging.reset();
  request.complete();
}

// Makes the request's `data` the message's bytes, and describes them to the receiver.
Offer make_offer(Request &request, const Buffer &buffer, std::uint32_t reply_to) {
  if (buffer.is_contiguous()) {
    request.data = buffer.data();
  } else {
    Bytes packed = allocate_bytes(request.size);
    buffer.pack(packed.get());
    request.staging = std::move(packed);
    request.data = request.staging.get();
  }
  return {&request, request.data, request.size, process.rank, reply_to};
}

// Between threads

[[gnu::noinline]] void push_packed(Inbox &inbox, const Header &header, const Buffer &buffer) {
  std::array<std::byte, eager_limit> packed;
  buffer.pack(packed.data());
  inbox.push(header, packed.data());
}

WEFT_INLINE bool try_push_eager(const Route &route, const Buffer &buffer) {
  const std::size_t size = buffer.bytes();
  Inbox &inbox = inbox_of(route.to.mailbox);
  if (size > eager_limit || inbox.is_congested())
    return false;
  const Header header = header_for(route, PacketKind::Eager, size, buffer.type->element);
  if (buffer.is_contiguous()) [[likely]]
    inbox.push(header, buffer.data());
  else
    push_packed(inbox, header, buffer);
  count_message(size <= inline_limit ? Counter::inline_messages : Counter::eager_messages, size);
  return true;
}

void push_offer(Request &request, const Route &route, const Buffer &buffer) {
  const Offer offer = make_offer(request, buffer, request.owner->address.mailbox);
  count_message(Counter::direct_messages, offer.size);
  inbox_of(route.to.mailbox)
      .push(header_for(route, PacketKind::Offer, sizeof offer, buffer.type->element), &offer);
}

// Between processes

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

void send_remote(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                 bool may_gather) {
  // Packed before the VCI is locked, and kept until the request is done.
  Offer offer = make_offer(request, buffer, 0);
  const std::uint8_t element = buffer.type->element;
  Departure departure(*request.owner, route);
  if (mode == SendMode::Standard && offer.size <= eager_limit &&
      departure.take_credit(offer.size)) {
    count_message(Counter::vci_eager_messages, offer.size);
    departure.send(header_for(route, PacketKind::Eager, offer.size, element), offer.data, &request,
                   may_gather);
    return;
  }
  count_message(Counter::vci_direct_messages, offer.size);
  offer.reply_to = departure.channel_index();
  departure.send(header_for(route, PacketKind::Offer, sizeof offer, element), &offer, nullptr,
                 false);
}

void start_pending_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                        bool may_gather) {
  request.route = route;
  request.size = buffer.bytes();
  request.on_done = finish_send;
  request.done.store(false, std::memory_order_relaxed);
  try {
    if (route.to.process == process.rank)
      push_offer(request, route, buffer);
    else
      send_remote(request, route, buffer, mode, may_gather);
  } catch (...) {
    finish_send(request, false);
    throw;
  }
}

WEFT_INLINE bool try_send_at_once(const Route &route, const Buffer &buffer, SendMode mode) {
  return route.to.process == process.rank && mode == SendMode::Standard &&
         try_push_eager(route, buffer);
}

[[gnu::noinline]] void send_and_wait(Endpoint &endpoint, const Route &route, const Buffer &buffer,
                                     SendMode mode) {
  Request request(endpoint);
  request.kind = Request::Kind::Send;
  start_pending_send(request, route, buffer, mode, false);
  wait(request);
}

} // namespace

void start_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                bool may_gather) {
  request.kind = Request::Kind::Send;
  request.error = MPI_SUCCESS;
  request.cancelled = false;
  if (!try_send_at_once(route, buffer, mode))
    start_pending_send(request, route, buffer, mode, may_gather);
}

void send(Endpoint &endpoint, const Route &route, const Buffer &buffer, SendMode mode) {
  if (!try_send_at_once(route, buffer, mode))
    send_and_wait(endpoint, route, buffer, mode);
}

void hold_back_sender(Endpoint &endpoint) {
  std::size_t fewest = SIZE_MAX;
  Nanoseconds deadline = 0;
  Nanoseconds next_look = 0;
  const auto may_go_on = [&] {
    // A look takes far longer than a turn of progress.
    if (now() < next_look)
      return false;
    const ObjectSection section(endpoint.lock);
    endpoint.requests.collect_abandoned();
    next_look = now() + millisecond;
    if (endpoint.requests.abandoned() < fewest) {
      fewest = endpoint.requests.abandoned();
      deadline = now() + second;
    } else if (now() > deadline) {
      endpoint.abandoned_limit *= 2;
      return true;
    }
    return fewest <= endpoint.abandoned_limit / 2;
  };
  wait_until(endpoint, may_go_on, {.rings_no_bell = true});
}

void cancel_send(Request &request) {
  if (request.is_complete())
    return;
  const Route route = request.route;
  const Offer offer{&request, nullptr, 0, process.rank, 0};
  const Header header = header_for(route, PacketKind::Withdraw, sizeof offer, 0);
  // The receiver may have left the region.
  start_caretaker();
  if (route.to.process == process.rank)
    inbox_of(route.to.mailbox).push(header, &offer);
  else
    Departure(*request.owner, route).send(header, &offer, nullptr, false);
}

void send_to_service(Endpoint &from, int process, const Envelope &envelope,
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

} // namespace weft
