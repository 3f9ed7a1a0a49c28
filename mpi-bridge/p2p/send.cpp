#include "p2p/send.h"

#include "p2p/remote.h"
#include "p2p/wait.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"
#include "shm/protocols.h"

namespace weft {
namespace {

using Completion = decltype(Transfer::on_done);

WEFT_INLINE const ProtocolRule &rule_for(Occasion occasion, const Route &route,
                                         const Buffer &buffer) {
  return protocol_for(occasion,
                      route.to.process == process.rank ? Distance::AddressSpace : Distance::Node,
                      buffer.is_contiguous() ? Packing::Contiguous : Packing::Gaps, buffer.bytes());
}

Request &release_send(Transfer &transfer, bool cancelled) {
  auto &request = static_cast<Request &>(transfer);
  request.cancelled = cancelled;
  request.staging.reset();
  request.hold = {};
  return request;
}

// Within a node a send ends in a turn of its own endpoint, which wakes whom it must. A look at the
// doorbell would take its line from the ring's writers.
Completion completion_for(const Mailbox *mailbox) {
  if (mailbox != nullptr)
    return [](Transfer &send, bool cancelled) { release_send(send, cancelled).mark_complete(); };
  return [](Transfer &send, bool cancelled) { release_send(send, cancelled).complete(); };
}

void finish_detached_send(Transfer &transfer, bool /*cancelled*/) {
  auto *const send = static_cast<DetachedSend *>(&transfer);
  Endpoint &owner = *send->owner;
  delete send;
  owner.wake();
}

// Pushes `prefix` and then the packed buffer.
[[gnu::noinline]] void push_packed(Mailbox &mailbox, const Route &route, PacketKind kind,
                                   std::span<const std::byte> prefix, const Buffer &buffer) {
  const std::size_t size = buffer.bytes();
  mailbox.push_with(header_for(route, kind, prefix.size() + size, buffer.type->element),
                    [&](std::byte *to) {
                      to = write_serial(to, route);
                      copy_bytes(to, prefix.data(), prefix.size());
                      buffer.pack_for_peer(to + prefix.size(), 0, size, &mailbox);
                    });
}

[[gnu::noinline]] bool try_pipeline(Mailbox &mailbox, const Route &route, const Buffer &buffer,
                                    Pieces pieces) {
  return mailbox.try_push_pipelined(
      header_for(route, PacketKind::Pipelined, sizeof(Pipeline), buffer.type->element),
      buffer.bytes(), pieces,
      [&](std::byte *to, std::size_t offset, std::size_t size) {
        buffer.pack_for_peer(to, offset, size, &mailbox);
      },
      std::as_bytes(std::span(&route.serial, 1)).first(serial_size(route)));
}

WEFT_INLINE bool try_send_at_once(Mailbox *mailbox, const Route &route, const Buffer &buffer,
                                  SendMode mode) {
  const std::size_t size = buffer.bytes();
  if (mailbox == nullptr || mode != SendMode::Standard || mailbox->is_congested())
    return false;
  const ProtocolRule &rule = rule_for(Occasion::Send, route, buffer);
  if (rule.protocol <= Protocol::Eager && rule.stores == Stores::Cached && buffer.is_contiguous() &&
      !route.is_numbered()) [[likely]] {
    mailbox->push(header_for(route, PacketKind::Eager, size, buffer.type->element), buffer.data());
  } else if (rule.protocol != Protocol::Pipelined ||
             !try_pipeline(*mailbox, route, buffer, rule.pieces)) {
    if (size > eager_limit)
      return false;
    push_packed(*mailbox, route, PacketKind::Eager, {}, buffer);
  }
  count_eager_message(route, size);
  return true;
}

// The receiver may have left its region, and only a progress thread then looks at its ring.
void announce_urgent_packet(const Address &to) {
  start_progress_thread();
  shm::expect_urgent_packet(to.process);
}

void push_rts(Mailbox &mailbox, const Route &route, PacketKind kind, const Rts &rts,
              std::uint8_t element) {
  mailbox.push_with(header_for(route, kind, node_rts_size, element), [&](std::byte *to) {
    std::memcpy(write_serial(to, route), &rts, node_rts_size);
  });
}

void send_rts(Mailbox &mailbox, Request &request, const Buffer &buffer, SendMode mode) {
  Endpoint &owner = *request.owner;
  const Route &route = request.route;
  request.buffer = buffer;
  request.data = buffer.is_contiguous() ? buffer.data() : nullptr;
  request.copy_is_claimed.store(false, std::memory_order_relaxed);
  if (!buffer.type->predefined)
    request.hold = DatatypeHold(*buffer.type);
  const bool is_held_back = mode == SendMode::Standard && request.size <= eager_limit;
  const Rts rts{&request,     request.data,          request.size,
                process.rank, owner.address.mailbox, is_held_back};
  count_message(Counter::direct_messages, rts.size);
  if (is_held_back) [[unlikely]]
    announce_urgent_packet(route.to);
  if (rule_for(Occasion::SynchronousSend, route, buffer).protocol == Protocol::RtsWithData &&
      !is_held_back && !mailbox.is_congested())
    push_packed(mailbox, route, PacketKind::Rts,
                std::as_bytes(std::span(&rts, 1)).first(node_rts_size), buffer);
  else
    push_rts(mailbox, route, PacketKind::Rts, rts, buffer.type->element);
  owner.rendezvous.note_rts_sent();
  // Either rank may compute while the other waits, and some messages need both.
  owner.ask_for_watch();
  mailbox.ask_for_watch();
}

// A channel takes contiguous bytes.
void send_over_network(Request &request, const Buffer &buffer, SendMode mode, bool may_gather) {
  request.data = buffer.data();
  if (!buffer.is_contiguous()) {
    request.staging = allocate_bytes(request.size);
    request.data = request.staging.get();
    buffer.pack(request.data);
  }
  send_remote(request, {&request, request.data, request.size, process.rank, 0},
              buffer.type->element, mode, may_gather);
}

void start_pending_send(Mailbox *mailbox, Request &request, const Route &route,
                        const Buffer &buffer, SendMode mode, bool may_gather, Completion on_done) {
  request.route = route;
  request.size = buffer.bytes();
  request.on_done = on_done;
  trace_message(EventKind::Send, route.envelope, route.rank, request.size);
  request.done.store(false, std::memory_order_relaxed);
  try {
    WEFT_PAUSE_POINT("send.before_start");
    if (mailbox != nullptr)
      send_rts(*mailbox, request, buffer, mode);
    else
      send_over_network(request, buffer, mode, may_gather);
  } catch (...) {
    on_done(request, false);
    throw;
  }
}

[[gnu::noinline]] void send_and_wait(Mailbox *mailbox, Endpoint &endpoint, const Route &route,
                                     const Buffer &buffer, SendMode mode) {
  Request request(endpoint);
  request.kind = Request::Kind::Send;
  start_pending_send(mailbox, request, route, buffer, mode, false, completion_for(mailbox));
  wait(request);
}

} // namespace

bool try_send_eagerly(const Route &route, const Buffer &buffer) {
  return try_send_at_once(shm::mailbox_at(route.to), route, buffer, SendMode::Standard);
}

void start_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                bool may_gather) {
  request.reset_as_send();
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  if (!try_send_at_once(mailbox, route, buffer, mode))
    start_pending_send(mailbox, request, route, buffer, mode, may_gather, completion_for(mailbox));
}

void send(Endpoint &endpoint, const Route &route, const Buffer &buffer, SendMode mode) {
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  if (!try_send_at_once(mailbox, route, buffer, mode))
    send_and_wait(mailbox, endpoint, route, buffer, mode);
}

void send_detached(std::unique_ptr<DetachedSend> send, const Route &route, const Buffer &buffer) {
  send->kind = Request::Kind::Send;
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  if (!try_send_at_once(mailbox, route, buffer, SendMode::Standard))
    start_pending_send(mailbox, *send.release(), route, buffer, SendMode::Standard, false,
                       finish_detached_send);
}

void hold_back_sender(Endpoint &endpoint) {
  std::size_t fewest = SIZE_MAX;
  Nanoseconds deadline = 0;
  Nanoseconds next_look = 0;
  const auto may_go_on = [&] {
    // Collecting the abandoned requests takes far longer than a turn of progress.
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

void cancel_send(Endpoint &from, const Route &route, Request *request) {
  const Rts rts{request, nullptr, 0, process.rank, 0};
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  if (mailbox == nullptr)
    return cancel_remote_send(from, route, rts);
  announce_urgent_packet(route.to);
  push_rts(*mailbox, route, PacketKind::Cancel, rts, 0);
  mailbox->ask_for_watch();
}

} // namespace weft
