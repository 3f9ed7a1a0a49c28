#include "p2p/receive.h"

#include "base/process.h"
#include "p2p/remote.h"
#include "p2p/service.h"
#include "p2p/wait.h"

namespace weft {
namespace {

WEFT_COLD void check_elements(Request &request, std::uint8_t sent) {
  if (settings.check && sent != 0 && request.buffer.type->element != 0 && request.sent_size != 0) {
    request.error = MPI_ERR_TYPE;
    request.sent_element = sent;
  }
}

// Records which message the receive has met, and how much of it fits.
WEFT_INLINE void bind(Request &request, const Header &header, std::size_t sent_size) {
  count(Counter::matched_messages);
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

WEFT_INLINE void unpack(Request &request, const std::byte *bytes) {
  if (request.buffer.is_contiguous()) [[likely]] {
    copy_bytes(request.buffer.data(), bytes, request.size);
    return;
  }
  request.buffer.unpack(bytes, request.size);
  request.hold = {};
}

struct Invitation {
  SharedCopy *copy;
};

void copy_offered(Request &request, const Rts &offer) {
  Endpoint &endpoint = *request.owner;
  if (request.size >= SharedCopy::smallest && request.buffer.is_contiguous() &&
      offer.reply_to != endpoint.address.mailbox && !core_is_crowded()) {
    const Invitation invitation{&endpoint.shared_copy};
    invitation.copy->begin(request.buffer.data(), offer.data, request.size,
                           endpoint.address.mailbox < offer.reply_to);
    inbox_of(offer.reply_to)
        .push({{}, sizeof invitation, PacketKind::CopyHelp, 0, 0, 0}, &invitation);
    invitation.copy->finish();
  } else {
    unpack(request, offer.data);
  }
  offer.sender->on_done(*offer.sender, false);
  request.mark_complete();
}

void finish_fetch(Transfer &transfer, bool /*withdrawn*/) {
  auto &request = static_cast<Request &>(transfer);
  if (const Bytes staged = std::move(request.staging))
    request.buffer.unpack(staged.get(), request.size);
  request.hold = {};
  request.complete();
}

void fetch_offered(Request &request, const Rts &offer) {
  request.data = request.buffer.data();
  if (!request.buffer.is_contiguous()) {
    request.staging.reset(new (std::nothrow) std::byte[request.size]);
    request.data = request.staging.get();
    if (request.data == nullptr) {
      request.error = MPI_ERR_NO_MEM;
      request.size = 0;
    }
  }
  request.on_done = finish_fetch;
  fetch_remote(*request.owner, offer, request);
}

[[gnu::noinline]] void deliver_offer(Request &request, const Header &header, const Rts &offer) {
  bind(request, header, offer.size);
  if (offer.process == process.rank)
    copy_offered(request, offer);
  else
    fetch_offered(request, offer);
}

WEFT_INLINE void deliver(Request &request, const Header &header, const std::byte *payload) {
  if (header.kind == PacketKind::Rts) {
    deliver_offer(request, header, load_as<Rts>(payload));
    return;
  }
  bind(request, header, header.size);
  unpack(request, payload);
  request.mark_complete();
}

WEFT_INLINE void release(Endpoint &endpoint, UnexpectedMessage &message) {
  endpoint.store.release(message);
  endpoint.inbox.report_stored(endpoint.store.bytes());
}

WEFT_INLINE void prepare(Request &request, const Envelope &pattern, const Buffer &buffer) {
  request.kind = Request::Kind::Receive;
  request.envelope = pattern;
  request.buffer = buffer;
  request.error = MPI_SUCCESS;
  request.cancelled = false;
  if (!buffer.type->predefined) [[unlikely]]
    request.hold = DatatypeHold(*buffer.type);
  request.done.store(false, std::memory_order_relaxed);
}

WEFT_COLD void withdraw(Endpoint &endpoint, const Rts &wanted) {
  for (MatchEntry *entry = endpoint.matcher.oldest_message(); entry != nullptr;
       entry = entry->next) {
    auto &message = static_cast<UnexpectedMessage &>(*entry);
    if (message.header.kind != PacketKind::Rts)
      continue;
    const auto offer = load_as<Rts>(message.payload());
    if (offer.sender != wanted.sender || offer.process != wanted.process)
      continue;
    endpoint.matcher.remove_message(message);
    release(endpoint, message);
    if (offer.process == process.rank) {
      offer.sender->on_done(*offer.sender, true);
    } else {
      confirm_remote_cancel(endpoint, offer);
    }
    return;
  }
}

[[gnu::noinline]] void accept_other(Endpoint &endpoint, const Header &header,
                                    const std::byte *payload) {
  if (header.sequenced != 0)
    endpoint.sequencer.receive(header, payload, [&](const Header &next, const std::byte *bytes) {
      accept_packet(endpoint, next, bytes);
    });
  else if (header.kind == PacketKind::CopyHelp)
    load_as<Invitation>(payload).copy->help();
  else if (header.kind == PacketKind::Cancel)
    withdraw(endpoint, load_as<Rts>(payload));
  else
    service_handler.load()(header.envelope, {payload, header.size});
}

} // namespace

void accept_packet(Endpoint &endpoint, const Header &header, const std::byte *payload) {
  if (header.kind > PacketKind::Rts || header.sequenced != 0) [[unlikely]] {
    accept_other(endpoint, header, payload);
  } else if (MatchEntry *receive = endpoint.matcher.take_receive(header.envelope)) {
    deliver(static_cast<Request &>(*receive), header, payload);
  } else {
    count(Counter::unexpected_messages);
    endpoint.matcher.store(endpoint.store.keep(header, payload));
    endpoint.inbox.report_stored(endpoint.store.bytes());
  }
}

void start_receive(Request &request, const Envelope &pattern, const Buffer &buffer) {
  Endpoint &endpoint = *request.owner;
  const ObjectSection section(endpoint.lock);
  prepare(request, pattern, buffer);
  if (MatchEntry *entry = endpoint.matcher.find_message(pattern)) {
    auto &message = static_cast<UnexpectedMessage &>(*entry);
    endpoint.matcher.remove_message(message);
    deliver(request, message.header, message.payload());
    release(endpoint, message);
  } else {
    request.posted = true;
    endpoint.matcher.post(request);
  }
}

void receive(Endpoint &endpoint, const Envelope &pattern, const Buffer &buffer,
             MPI_Status *status) {
  Request request(endpoint);
  start_receive(request, pattern, buffer);
  wait(request);
  request.fill_status(status);
  request.throw_if_failed();
}

bool try_receive_from_ring(Endpoint &endpoint, const Envelope &pattern, const Buffer &buffer,
                           MPI_Status *status) {
  // With anything posted or stored, the matcher has to decide; with counters, it has to count.
  if (!endpoint.lock.is_mine() || endpoint.has_unfinished_work() ||
      endpoint.matcher.oldest_message() != nullptr || current_counters != nullptr ||
      !buffer.is_contiguous())
    return false;
  const std::size_t capacity = buffer.bytes();
  std::byte *const data = buffer.data();
  bool is_other = false;
  const auto is_wanted = [&](const Header &header) {
    is_other = header.kind != PacketKind::Eager || header.sequenced != 0 ||
               !matches(pattern, header.envelope) || header.size > capacity ||
               (header.element != buffer.type->element && settings.check);
    return !is_other;
  };
  const auto take = [&](const Header &header, const std::byte *payload) {
    copy_bytes(data, payload, header.size);
    set_status(status, header.envelope.source, header.envelope.tag, header.size);
  };
  for (unsigned turns = spin_limit / 32; !endpoint.inbox.pop_if(is_wanted, take); cpu_relax())
    if (is_other || turns-- == 0)
      return false;
  return true;
}

void cancel_receive(Request &request) {
  const ObjectSection section(request.owner->lock);
  if (!std::exchange(request.posted, false))
    return;
  request.owner->matcher.withdraw_receive(request);
  request.cancelled = true;
  request.size = 0;
  request.hold = {};
  request.complete();
}

std::optional<ProbedMessage> probe(Endpoint &endpoint, const Envelope &pattern, bool claim) {
  const ObjectSection section(endpoint.lock);
  auto *message = static_cast<UnexpectedMessage *>(endpoint.matcher.find_message(pattern));
  if (message == nullptr)
    return std::nullopt;
  if (claim)
    endpoint.matcher.remove_message(*message);
  return ProbedMessage{message->envelope, message->message_size(), claim ? message : nullptr};
}

void receive_claimed(Request &request, UnexpectedMessage &message, const Buffer &buffer) {
  Endpoint &endpoint = *request.owner;
  const ObjectSection section(endpoint.lock);
  prepare(request, message.envelope, buffer);
  deliver(request, message.header, message.payload());
  release(endpoint, message);
}

void discard_messages(Endpoint &endpoint) {
  const ObjectSection section(endpoint.lock);
  progress_alone(endpoint);
  while (auto *message = static_cast<UnexpectedMessage *>(endpoint.matcher.oldest_message())) {
    endpoint.matcher.remove_message(*message);
    if (message->header.kind == PacketKind::Rts)
      if (const auto rts = load_as<Rts>(message->payload()); rts.process != process.rank)
        discard_remote(rts);
    release(endpoint, *message);
  }
}

} // namespace weft
