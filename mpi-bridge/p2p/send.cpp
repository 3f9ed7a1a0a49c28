#include "p2p/send.h"

#include "p2p/rendezvous.h"
#include "p2p/wait.h"
#include "progress/progress_thread.h"
#include "shm/alarm.h"

namespace weft {
namespace {

using Completion = decltype(Transfer::on_done);

Request &release_send(Transfer &transfer, bool cancelled) {
  auto &request = static_cast<Request &>(transfer);
  request.cancelled = cancelled;
  request.staging.reset();
  request.hold = {};
  return request;
}

// Within a node a send ends in a turn of its own endpoint, which wakes whom it must. A look at the
// doorbell would take its line from the ring's writers.
Completion completion_for(const Route &route) {
  if (shm::distance_to(route.to.process) != Distance::Network)
    return [](Transfer &send, bool cancelled) { release_send(send, cancelled).mark_complete(); };
  return [](Transfer &send, bool cancelled) { release_send(send, cancelled).complete(); };
}

void finish_detached_send(Transfer &transfer, bool /*cancelled*/) {
  auto *const send = static_cast<DetachedSend *>(&transfer);
  Endpoint &owner = *send->owner;
  delete send;
  owner.wake();
}

[[gnu::noinline]] void push_packed(Mailbox &mailbox, const Route &route, const Buffer &buffer) {
  const std::size_t size = buffer.bytes();
  mailbox.push_with(
      header_for(route, PacketKind::Eager, size, buffer.type->element),
      [&](std::byte *to) { buffer.pack_for_peer(write_serial(to, route), 0, size, &mailbox); });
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

WEFT_INLINE bool try_send_at_once(const Route &route, const Buffer &buffer, SendMode mode) {
  Mailbox *const mailbox = shm::mailbox_at(route.to);
  const std::size_t size = buffer.bytes();
  if (mailbox == nullptr || mode != SendMode::Standard || mailbox->is_congested())
    return false;
  const ProtocolRule &rule =
      rule_for(Occasion::Send,
               route.to.process == process.rank ? Distance::AddressSpace : Distance::Node, buffer);
  if (rule.protocol <= Protocol::Eager && rule.stores == Stores::Cached && buffer.is_contiguous() &&
      !route.is_numbered()) [[likely]] {
    mailbox->push(header_for(route, PacketKind::Eager, size, buffer.type->element), buffer.data());
  } else if (rule.protocol != Protocol::Pipelined ||
             !try_pipeline(*mailbox, route, buffer, rule.pieces)) {
    if (size > eager_limit)
      return false;
    push_packed(*mailbox, route, buffer);
  }
  count_eager_message(route, size);
  return true;
}

void offer_with(Completion on_done, Request &request, const Route &route, const Buffer &buffer,
                SendMode mode, bool may_gather) {
  request.reset_as_send();
  request.route = route;
  request.size = buffer.bytes();
  request.on_done = on_done;
  trace_message(EventKind::Send, route.envelope, route.rank, request.size);
  request.done.store(false, std::memory_order_relaxed);
  try {
    offer(request, buffer, mode, may_gather);
  } catch (...) {
    on_done(request, false);
    throw;
  }
}

[[gnu::noinline]] void send_and_wait(Endpoint &endpoint, const Route &route, const Buffer &buffer,
                                     SendMode mode) {
  Request request(endpoint);
  start_pending_send(request, route, buffer, mode, false);
  wait(request);
}

} // namespace

bool try_send_eagerly(const Route &route, const Buffer &buffer, SendMode mode) {
  return try_send_at_once(route, buffer, mode);
}

void start_pending_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                        bool may_gather) {
  offer_with(completion_for(route), request, route, buffer, mode, may_gather);
}

void start_send(Request &request, const Route &route, const Buffer &buffer, SendMode mode,
                bool may_gather) {
  if (try_send_at_once(route, buffer, mode))
    request.reset_as_send();
  else
    start_pending_send(request, route, buffer, mode, may_gather);
}

void send(Endpoint &endpoint, const Route &route, const Buffer &buffer, SendMode mode) {
  if (!try_send_at_once(route, buffer, mode))
    send_and_wait(endpoint, route, buffer, mode);
}

void send_detached(std::unique_ptr<DetachedSend> send, const Route &route, const Buffer &buffer) {
  if (!try_send_at_once(route, buffer, SendMode::Standard))
    offer_with(finish_detached_send, *send.release(), route, buffer, SendMode::Standard, false);
}

void announce_urgent_packet(const Address &to) {
  start_progress_thread();
  shm::expect_urgent_packet(to.process);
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

} // namespace weft
