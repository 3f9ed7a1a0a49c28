#include "p2p/rendezvous.h"

#include "net/network.h"
#include "p2p/endpoint.h"
#include "p2p/remote.h"
#include "p2p/send.h"

namespace weft {
namespace {

Protocol protocol_of(const Request &send, const Buffer &buffer, SendMode mode) {
  const auto occasion = mode == SendMode::Standard ? Occasion::Send : Occasion::SynchronousSend;
  const Protocol protocol =
      rule_for(occasion, shm::distance_to(send.route.to.process), buffer).protocol;
  return protocol == Protocol::Attached && !network_has_attachments() ? Protocol::Rts : protocol;
}

// `carried` is null, or the buffer whose bytes follow the RTS.
void push_rts(Mailbox &mailbox, const Route &route, PacketKind kind, const Rts &rts,
              std::uint8_t element, const Buffer *carried) {
  if (rts.is_held_back || kind == PacketKind::Cancel) [[unlikely]]
    announce_urgent_packet(route.to);
  const std::size_t size = carried != nullptr ? rts.size : 0;
  mailbox.push_with(header_for(route, kind, sizeof rts + size, element), [&](std::byte *to) {
    to = write_serial(to, route);
    std::memcpy(to, &rts, sizeof rts);
    if (carried != nullptr)
      carried->pack_for_peer(to + sizeof rts, 0, size, &mailbox);
  });
  mailbox.ask_for_watch();
}

bool is_remote(const Rts &rts) { return shm::distance_to(rts.process) == Distance::Network; }

} // namespace

void offer(Request &send, const Buffer &buffer, SendMode mode, bool may_gather) {
  Endpoint &owner = *send.owner;
  const Protocol protocol = protocol_of(send, buffer, mode);
  const bool is_held_back =
      mode == SendMode::Standard && (send.size <= eager_limit || protocol == Protocol::Attached);
  send.data = buffer.is_contiguous() ? buffer.data() : nullptr;
  const Rts rts{&send, {send.data}, send.size, process.rank, owner.address.mailbox, is_held_back};
  Mailbox *const mailbox = shm::mailbox_at(send.route.to);
  if (mailbox == nullptr)
    return send_remote(send, buffer, rts, protocol, may_gather);
  NodeTransfers::prepare(send, buffer);
  const bool carries = protocol == Protocol::RtsWithData && !mailbox->is_congested();
  push_rts(*mailbox, send.route, PacketKind::Rts, rts, buffer.type->element,
           carries ? &buffer : nullptr);
  owner.transfers.note_rts_sent();
  // Either rank may compute while the other waits, and some messages need both.
  owner.ask_for_watch();
}

void cancel_send(Endpoint &from, const Route &route, Request *request) {
  const Rts rts{request, {nullptr}, 0, process.rank, 0};
  if (Mailbox *const mailbox = shm::mailbox_at(route.to))
    push_rts(*mailbox, route, PacketKind::Cancel, rts, 0, nullptr);
  else
    cancel_remote_send(from, route, rts);
}

void fetch(Request &receive, const Rts &rts, const std::byte *carried, bool is_polling) {
  if (carried != nullptr || receive.size == 0) {
    // The FIN goes first, so that the sender need not wait for the copy.
    send_fin(*receive.owner, rts, false);
    receive.buffer.unpack(carried, receive.size);
    receive.end_receive();
  } else if (is_remote(rts)) {
    fetch_remote(receive, rts);
  } else {
    receive.owner->transfers.fetch(receive, rts, is_polling);
  }
}

void send_fin(Endpoint &receiver, const Rts &rts, bool cancelled) {
  if (is_remote(rts))
    return send_remote_fin(receiver, rts, cancelled);
  const Fin fin{static_cast<Request *>(rts.sender), cancelled};
  shm::mailbox_at(rts.process, rts.reply_to)
      ->push({{}, sizeof fin, PacketKind::Fin, 0, 0, 0}, &fin);
}

void discard(Endpoint &receiver, const Rts &rts) {
  if (is_remote(rts))
    discard_remote(receiver, rts);
}

} // namespace weft
