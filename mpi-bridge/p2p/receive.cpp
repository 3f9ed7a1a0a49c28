#include "p2p/receive.h"

#include "p2p/direct_copy.h"
#include "p2p/message_trace.h"
#include "p2p/rendezvous.h"
#include "p2p/service.h"
#include "p2p/wait.h"
#include "shm/alarm.h"

namespace weft {
namespace {

// This is the one mismatch of types that MPICH notices, so it is reported without WEFT_CHECK.
bool splits_scattered_element(const Request &request) {
  return !request.buffer.is_contiguous() &&
         request.size % Datatype::of(request.buffer.type->basic).size != 0;
}

WEFT_COLD void check_elements(Request &request, std::uint8_t sent) {
  if (sent != 0 && request.buffer.type->element != 0 && request.sent_size != 0 &&
      (settings.check || splits_scattered_element(request))) {
    request.error = MPI_ERR_TYPE;
    request.sent_element = sent;
  }
}

// Records which message the receive has met, and how much of it fits.
WEFT_INLINE void bind(Request &request, const Header &header, std::size_t sent_size) {
  count(Counter::matched_messages);
  trace_message(EventKind::Receive, header.envelope, header.envelope.source, sent_size);
  request.posted = false;
  request.envelope = header.envelope;
  request.sent_size = request.size = sent_size;
  if (sent_size > request.buffer.bytes()) [[unlikely]] {
    request.size = request.buffer.bytes();
    request.error = MPI_ERR_TRUNCATE;
  }
  if (header.element != request.buffer.type->element) [[unlikely]]
    check_elements(request, header.element);
}

[[gnu::noinline]] void deliver_rts(Request &request, const Header &header, const std::byte *payload,
                                   std::size_t size) {
  const auto rts = load_as<Rts>(payload);
  bind(request, header, rts.size);
  fetch(request, rts, size > sizeof rts ? payload + sizeof rts : nullptr,
        request.is_awaited || request.owner->progressing);
}

WEFT_INLINE void deliver(Request &request, const Header &header, const std::byte *payload,
                         std::size_t size) {
  if (header.kind == PacketKind::Rts)
    return deliver_rts(request, header, payload, size);
  bind(request, header, size);
  request.buffer.unpack(payload, request.size);
  request.end_receive();
}

WEFT_INLINE void enqueue(Endpoint &endpoint, UnexpectedMessage &message) {
  endpoint.matcher.add_unexpected(message);
  endpoint.unexpected_rts.add(message);
  endpoint.inbox.report_stored(endpoint.stored_bytes());
}

WEFT_INLINE void add_unexpected(Endpoint &endpoint, UnexpectedMessage &message) {
  count(Counter::unexpected_messages);
  enqueue(endpoint, message);
}

WEFT_INLINE void remove_unexpected(Endpoint &endpoint, UnexpectedMessage &message) {
  endpoint.matcher.remove_message(message);
  endpoint.unexpected_rts.remove(message);
}

WEFT_INLINE void release(Endpoint &endpoint, UnexpectedMessage &message) {
  endpoint.flow_control.note_release(message);
  endpoint.unexpected.release(message);
  endpoint.inbox.report_stored(endpoint.stored_bytes());
}

WEFT_INLINE void deliver_unexpected(Request &request, UnexpectedMessage &message) {
  Endpoint &endpoint = *request.owner;
  if (message.is_taken_in()) [[unlikely]] {
    bind(request, message.header, message.message_size());
    endpoint.flow_control.hand_over(endpoint, message, &request);
  } else {
    deliver(request, message.header, message.payload(), message.size);
  }
  release(endpoint, message);
}

// `message` is null if a receive has matched.
WEFT_COLD void accept_held_back(Endpoint &endpoint, const Rts &rts, UnexpectedMessage *message) {
  if (shm::distance_to(rts.process) != Distance::Network)
    shm::note_urgent_packet_taken();
  if (message == nullptr)
    return;
  endpoint.flow_control.note_held_back(*message);
  endpoint.note_long_work(true);
}

void accept_pipelined(Endpoint &endpoint, const Header &header, const Pipeline &pipeline,
                      std::uint64_t time) {
  auto *const receive = static_cast<Request *>(endpoint.matcher.take_receive(header.envelope));
  if (receive == nullptr) {
    UnexpectedMessage &message = endpoint.unexpected.take(header, pipeline.size());
    message.order = time;
    pipeline.read([&](const std::byte *bytes, std::size_t offset, std::size_t size) {
      std::memcpy(message.payload() + offset, bytes, size);
    });
    return add_unexpected(endpoint, message);
  }
  bind(*receive, header, pipeline.size());
  pipeline.read([&](const std::byte *bytes, std::size_t offset, std::size_t size) {
    if (offset < receive->size)
      receive->buffer.unpack_range(bytes, offset, std::min(size, receive->size - offset));
  });
  receive->end_receive();
}

WEFT_INLINE void prepare(Request &request, const Envelope &pattern, bool is_awaited) {
  request.is_awaited = is_awaited;
  request.kind = Request::Kind::Receive;
  request.envelope = pattern;
  request.error = MPI_SUCCESS;
  request.cancelled = false;
  if (!request.buffer.type->predefined) [[unlikely]]
    request.hold = DatatypeHold(*request.buffer.type);
  request.done.store(false, std::memory_order_relaxed);
}

WEFT_COLD void cancel_unexpected(Endpoint &endpoint, const Envelope &envelope,
                                 const Rts &cancelled) {
  shm::note_urgent_packet_taken();
  // It only stands in for a number of its flow.
  if (cancelled.sender == nullptr)
    return;
  UnexpectedMessage *const message =
      endpoint.unexpected_rts.find(cancelled, endpoint.matcher.oldest_message());
  // The request's next send may have overtaken the Cancel, in another flow.
  if (message == nullptr || message->envelope != envelope)
    return;
  const auto rts = load_as<Rts>(message->payload());
  remove_unexpected(endpoint, *message);
  release(endpoint, *message);
  send_fin(endpoint, rts, true);
}

WEFT_INLINE void match_message(Endpoint &endpoint, const Header &header, const std::byte *payload,
                               std::size_t size, std::uint64_t time) {
  UnexpectedMessage *message = nullptr;
  if (MatchEntry *receive = endpoint.matcher.take_receive(header.envelope)) {
    deliver(static_cast<Request &>(*receive), header, payload, size);
  } else {
    message = &endpoint.unexpected.take(header, size);
    message->order = time;
    copy_bytes(message->payload(), payload, size);
    add_unexpected(endpoint, *message);
  }
  if (header.kind == PacketKind::Rts && load_as<Rts>(payload).is_held_back) [[unlikely]]
    accept_held_back(endpoint, load_as<Rts>(payload), message);
}

WEFT_COLD void accept_steering(Endpoint &endpoint, const Header &header, const std::byte *payload) {
  shm::note_urgent_packet_taken();
  if (const auto steering = load_as<Steering>(payload); steering.kind != Steering::Kind::Reshape)
    endpoint.messenger.outgoing.accept(header.envelope, steering);
  else
    endpoint.messenger.incoming.route(endpoint, header, payload);
}

[[gnu::noinline]] void accept_other(Endpoint &endpoint, const Header &header,
                                    const std::byte *payload) {
  if (header.kind <= PacketKind::Cancel)
    match_packet(endpoint, header, payload, header.size, 0);
  else if (header.kind == PacketKind::Steering)
    accept_steering(endpoint, header, payload);
  else if (header.kind == PacketKind::Forwarded)
    endpoint.messenger.incoming.take_forwarded(endpoint, payload);
  else if (header.kind == PacketKind::Service)
    serve_packet(endpoint, header.envelope, {payload, header.size});
  else if (header.kind == PacketKind::CopyHelp)
    help_receiver(header, payload);
  else
    endpoint.transfers.accept(header, payload);
}

} // namespace

void match_packet(Endpoint &endpoint, const Header &header, const std::byte *payload,
                  std::size_t size, std::uint64_t time) {
  if (header.kind <= PacketKind::Rts) [[likely]]
    match_message(endpoint, header, payload, size, time);
  else if (header.kind == PacketKind::Pipelined)
    accept_pipelined(endpoint, header, *reinterpret_cast<const Pipeline *>(payload), time);
  else
    cancel_unexpected(endpoint, header.envelope, load_as<Rts>(payload));
}

void accept_packet(Endpoint &endpoint, const Header &header, const std::byte *payload) {
  WEFT_ASSERT(endpoint.lock.is_mine());
  Messenger &rank = endpoint.messenger;
  if (header.sequenced != 0 && header.kind == PacketKind::Eager &&
      rank.incoming.try_admit(endpoint, header.envelope, load_as<Serial>(payload)))
    match_message(endpoint, header, payload + sizeof(Serial), header.size - sizeof(Serial),
                  IncomingFlows::admitted_time(endpoint));
  else if (header.sequenced != 0 ||
           (rank.has_flows.load(std::memory_order_relaxed) && header.kind <= PacketKind::Cancel &&
            is_user_context(header.envelope.context))) [[unlikely]]
    rank.incoming.route(endpoint, header, payload);
  else if (header.kind > PacketKind::Rts) [[unlikely]]
    accept_other(endpoint, header, payload);
  else
    match_message(endpoint, header, payload, header.size, 0);
}

void move_message(UnexpectedMessage &message, Endpoint &from, Endpoint &to) {
  remove_unexpected(from, message);
  to.unexpected.adopt(message, from.unexpected);
  if (message.held_number != 0) {
    to.flow_control.adopt(message, from.flow_control);
    to.note_long_work(true);
  }
  from.inbox.report_stored(from.stored_bytes());
  enqueue(to, message);
}

void move_receive(Request &request, Endpoint &to) {
  Endpoint &from = *request.owner;
  from.matcher.withdraw_receive(request);
  request.owner.set(to);
  to.matcher.post(request);
  from.wake();
}

void match_receive(Request &request, const Envelope pattern, bool is_awaited) {
  WEFT_ASSERT(request.is_complete());
  Endpoint &endpoint = *request.owner;
  WEFT_ASSERT(endpoint.lock.is_mine());
  prepare(request, pattern, is_awaited);
  if (MatchEntry *entry = endpoint.matcher.find_message(pattern)) {
    auto &message = static_cast<UnexpectedMessage &>(*entry);
    remove_unexpected(endpoint, message);
    deliver_unexpected(request, message);
  } else {
    request.posted = true;
    endpoint.matcher.post(request);
  }
}

void start_receive(Request &request, const Envelope &pattern, const Buffer &buffer,
                   bool is_awaited) {
  const ObjectSection section(request.owner->lock);
  request.buffer = buffer;
  match_receive(request, pattern, is_awaited);
}

void receive(Endpoint &endpoint, const Envelope &pattern, const Buffer &buffer,
             MPI_Status *status) {
  Request request(endpoint);
  start_receive(request, pattern, buffer, true);
  await_message(request, status);
}

void await_message(Request &receive, MPI_Status *status) {
  wait(receive);
  receive.fill_status(status);
  receive.throw_if_failed();
}

void cancel_receive(Request &request) {
  for (;;) {
    Endpoint &owner = *request.owner;
    const ObjectSection section(owner.lock);
    if (&*request.owner != &owner)
      continue;
    if (!std::exchange(request.posted, false))
      return;
    owner.matcher.withdraw_receive(request);
    request.cancelled = true;
    request.size = 0;
    request.hold = {};
    return request.complete();
  }
}

std::optional<ProbedMessage> probe(Endpoint &endpoint, const Envelope &pattern, bool claim) {
  const ObjectSection section(endpoint.lock);
  auto *message = static_cast<UnexpectedMessage *>(endpoint.matcher.find_message(pattern));
  if (message == nullptr)
    return std::nullopt;
  if (claim)
    remove_unexpected(endpoint, *message);
  return ProbedMessage{message->envelope, message->message_size(), claim ? message : nullptr};
}

void receive_claimed(Request &request, UnexpectedMessage &message, const Buffer &buffer) {
  Endpoint &endpoint = *request.owner;
  const ObjectSection section(endpoint.lock);
  request.buffer = buffer;
  prepare(request, message.envelope, false);
  deliver_unexpected(request, message);
}

void fetch_unmatched(Request &request, const Rts &rts, const Buffer &buffer) {
  request.buffer = buffer;
  prepare(request, {}, false);
  request.size = rts.size;
  fetch(request, rts, nullptr, false);
}

void discard_messages(Endpoint &endpoint) {
  const ObjectSection section(endpoint.lock);
  progress_alone(endpoint);
  while (auto *message = static_cast<UnexpectedMessage *>(endpoint.matcher.oldest_message())) {
    remove_unexpected(endpoint, *message);
    if (message->is_taken_in())
      endpoint.flow_control.hand_over(endpoint, *message, nullptr);
    else if (message->header.kind == PacketKind::Rts)
      discard(endpoint, load_as<Rts>(message->payload()));
    release(endpoint, *message);
  }
}

} // namespace weft
