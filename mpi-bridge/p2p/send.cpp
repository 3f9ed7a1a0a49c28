#include "p2p/send.h"

#include "base/process.h"
#include "p2p/progress_thread.h"
#include "p2p/remote.h"
#include "p2p/service.h"
#include "p2p/wait.h"

namespace weft {
namespace {

void finish_send(Transfer &transfer, bool withdrawn) {
  auto &request = static_cast<Request &>(transfer);
  request.cancelled = withdrawn;
  request.staging.reset();
  request.complete();
}

// Makes the request's `data` the message's bytes, and describes them to the receiver.
Rts make_offer(Request &request, const Buffer &buffer, std::uint32_t reply_to) {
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
  const Rts offer = make_offer(request, buffer, request.owner->address.mailbox);
  count_message(Counter::direct_messages, offer.size);
  inbox_of(route.to.mailbox)
      .push(header_for(route, PacketKind::Rts, sizeof offer, buffer.type->element), &offer);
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
      send_remote(request, make_offer(request, buffer, 0), buffer.type->element, mode, may_gather);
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
  const Rts offer{&request, nullptr, 0, process.rank, 0};
  const Header header = header_for(route, PacketKind::Cancel, sizeof offer, 0);
  // The receiver may have left the region.
  start_progress_thread();
  if (route.to.process == process.rank)
    inbox_of(route.to.mailbox).push(header, &offer);
  else
    cancel_remote_send(request);
}

} // namespace weft
