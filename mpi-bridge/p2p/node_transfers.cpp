#include "p2p/node_transfers.h"

#include "base/causality.h"
#include "base/peer_copy.h"
#include "p2p/direct_copy.h"
#include "p2p/endpoint.h"
#include "p2p/rendezvous.h"

#include <algorithm>

namespace weft {
namespace {

// A reader right behind its writer would fetch lines that are still being written.
constexpr int pieces_per_turn = 8;

// No core's caches hold more of a message.
constexpr std::size_t most_fetched = 8 << 20;

// How long a receiver waits for the next piece: about as long as a direct copy would lose.
Nanoseconds stream_patience(std::size_t bytes_left) {
  return 15 * microsecond + static_cast<Nanoseconds>(bytes_left / 2);
}

struct ClearToSend {
  Request *send;
  std::uint64_t size;
  Pieces pieces;
  std::byte *destination;
};

// The envelope of a CTS or a piece holds the stream's number, and names the packet's origin.
Header stream_header(const Endpoint &from, std::uint64_t number, PacketKind kind,
                     std::size_t size) {
  return {{number, process.rank, static_cast<int>(from.address.mailbox)},
          static_cast<std::uint16_t>(size),
          kind,
          0,
          0,
          0};
}

Mailbox *origin_of(const Header &header) {
  return shm::mailbox_at(header.envelope.source, header.envelope.tag);
}

template <class Queue> Queue *find_queue(std::vector<Queue> &queues, const Mailbox *peer) {
  const auto found = std::ranges::find(queues, peer, &Queue::peer);
  return found != queues.end() ? &*found : nullptr;
}

template <class Queue> Queue &queue_for(std::vector<Queue> &queues, Mailbox *peer) {
  Queue *const known = find_queue(queues, peer);
  return known != nullptr ? *known : queues.emplace_back(peer);
}

// Sender and receiver may both try to copy, and the one that loses this claim must leave the
// buffers alone. The send lasts until the receiver's FIN.
bool claim_copy(Request &send) {
  return !send.copy_is_claimed.exchange(true, std::memory_order_relaxed);
}

} // namespace

void NodeTransfers::prepare(Request &send, const Buffer &buffer) {
  count_message(Counter::direct_messages, send.size);
  send.buffer = buffer;
  send.copy_is_claimed.store(false, std::memory_order_relaxed);
  if (!buffer.type->predefined)
    send.hold = DatatypeHold(*buffer.type);
}

void NodeTransfers::fetch(Request &receive, const Rts &rts, bool is_polling) {
  Mailbox &sender = *shm::mailbox_at(rts.process, rts.reply_to);
  const ProtocolRule &rule = protocol_for(Occasion::Match, receive, rts);
  bool is_direct = can_copy_directly(receive, rts);
  const bool has_choice =
      is_direct && rule.protocol != Protocol::ReceiverReads && !core_is_crowded();
  Trial trial;
  bool prefers_direct = !has_choice || settings.copy == CopyChoice::Direct;
  if (has_choice && settings.copy == CopyChoice::Measured) {
    // A caller that may not come back soon would hold the sender up, so its usual way is direct.
    const unsigned kind = 1 + (is_polling ? 2 : 0) + (receive.buffer.is_contiguous() ? 4 : 0) +
                          (rts.data != nullptr ? 8 : 0);
    trial = Trial(reinterpret_cast<std::uintptr_t>(&sender) + kind, receive.size);
    prefers_direct = trial.takes_rival() == is_polling;
  }
  if (is_direct && prefers_direct) {
    is_direct = try_copy_directly(receive, rts, 0);
    if (is_direct) {
      send_fin(*receive.owner, rts, false);
      bytes_received_ += receive.size;
      trial.end(receive.size, weight_of_direct_copy(receive.size));
      return receive.end_receive();
    }
  }
  const bool is_in_place = rule.protocol == Protocol::SenderWrites;
  Queue<Incoming> &queue = queue_for(incoming_, &sender);
  queue.streams.push_back({&receive, rts, ++streams_asked_for_, is_in_place, is_direct, trial,
                           bytes_sent_, bytes_received_});
  receive.owner->note_long_work(true, receive.is_awaited);
  const ClearToSend cts{static_cast<Request *>(rts.sender), receive.size, rule.pieces,
                        is_in_place ? receive.buffer.data() : nullptr};
  queue.peer->push(stream_header(*receive.owner, streams_asked_for_, PacketKind::Cts, sizeof cts),
                   &cts);
}

void NodeTransfers::accept(const Header &header, const std::byte *payload) {
  told_other_process.takes_effect();
  if (header.kind == PacketKind::Fin)
    return take_fin(payload);
  if (header.kind == PacketKind::Data)
    return take_piece(header, payload);
  WEFT_ASSERT(header.kind == PacketKind::Cts);
  const auto cts = load_as<ClearToSend>(payload);
  queue_for(outgoing_, origin_of(header))
      .streams.push_back(
          {cts.send, header.envelope.context, 0, cts.size, cts.pieces, cts.destination});
  cts.send->owner->note_long_work(true, true);
}

void NodeTransfers::take_piece(const Header &header, const std::byte *payload) {
  Queue<Incoming> *const queue = find_queue(incoming_, origin_of(header));
  // A piece may have been on its way when the receiver took the copy over, and is then dropped.
  if (queue == nullptr || queue->streams.empty() ||
      queue->streams.front().number != header.envelope.context)
    return;
  queue->idle_since = 0;
  Incoming &stream = queue->streams.front();
  // A piece that the sender has written in place is announced by its size.
  const std::size_t size = stream.is_in_place ? load_as<std::size_t>(payload) : header.size;
  WEFT_ASSERT(stream.offset + size <= stream.receive->size);
  if (!stream.is_in_place)
    stream.receive->buffer.unpack_range(payload, stream.offset, size);
  stream.offset += size;
  bytes_received_ += size;
  if (stream.offset == stream.receive->size)
    end_oldest(*queue);
}

void NodeTransfers::end_oldest(Queue<Incoming> &queue) {
  const Incoming stream = queue.streams.front();
  queue.streams.pop_front();
  send_fin(*stream.receive->owner, stream.rts, false);
  // The time has also gone into the endpoint's other streams.
  stream.trial.end(std::max({stream.receive->size, bytes_sent_ - stream.sent_before,
                             bytes_received_ - stream.received_before}));
  stream.receive->end_receive();
}

void NodeTransfers::take_fin(const std::byte *payload) {
  const auto [send, cancelled] = load_as<Fin>(payload);
  // If the send still has a stream, the receiver has taken the copy over, so the stream ends.
  for (Queue<Outgoing> &queue : outgoing_)
    if (!queue.streams.empty() && queue.streams.front().send == send)
      queue.streams.pop_front();
  unanswered_.fetch_sub(1, std::memory_order_relaxed);
  send->on_done(*send, cancelled);
}

void NodeTransfers::write_in_place(Queue<Outgoing> &queue) {
  const Outgoing stream = queue.streams.front();
  queue.streams.pop_front();
  WEFT_PAUSE_POINT("rendezvous.before_claim");
  if (!claim_copy(*stream.send))
    return;
  WEFT_PAUSE_POINT("rendezvous.sender_claimed");
  const Header header =
      stream_header(*stream.send->owner, stream.number, PacketKind::Data, sizeof(std::size_t));
  // Past what the receiver fetches, announcements would only fill its ring.
  for (std::size_t at = 0, size = 0; at < stream.size; at += size) {
    size = at < most_fetched ? stream.pieces.next(at, stream.size) : stream.size - at;
    copy_to_peer(stream.destination + at, stream.send->data + at, size, &queue.peer->shared_copy());
    queue.peer->push(header, &size);
  }
  bytes_sent_ += stream.size;
}

bool NodeTransfers::send_piece(Queue<Outgoing> &queue) {
  if (queue.streams.empty())
    return false;
  Outgoing &stream = queue.streams.front();
  if (stream.destination != nullptr) {
    write_in_place(queue);
    return true;
  }
  const Request &send = *stream.send;
  const std::size_t size = stream.pieces.next(stream.offset, stream.size);
  const auto fill = [&](std::byte *to) {
    send.buffer.pack_for_peer(to, stream.offset, size, queue.peer);
  };
  if (!queue.peer->try_push_with(stream_header(*send.owner, stream.number, PacketKind::Data, size),
                                 fill))
    return false;
  stream.offset += size;
  bytes_sent_ += size;
  if (stream.offset == stream.size)
    queue.streams.pop_front();
  return true;
}

// The receiver has nothing else to do, and the program will probably read the message next.
bool NodeTransfers::fetch_written_lines(Queue<Incoming> &queue) {
  constexpr std::size_t step = 16384; // after which it looks at its ring again
  if (queue.streams.empty() || !queue.streams.front().is_in_place)
    return false;
  Incoming &stream = queue.streams.front();
  const std::size_t size = std::min(step, stream.offset - stream.fetched);
  fetch_lines(stream.receive->buffer.data() + stream.fetched, size);
  stream.fetched += size;
  return size != 0;
}

bool NodeTransfers::take_over_if_stalled(Queue<Incoming> &queue) {
  if (queue.streams.empty() || !queue.streams.front().may_take_over)
    return false;
  if (queue.idle_since == 0)
    queue.idle_since = now();
  Incoming &stream = queue.streams.front();
  if (now() - queue.idle_since < stream_patience(stream.receive->size - stream.offset) ||
      stream.receive->owner->inbox.has_packet())
    return false;
  if (stream.rts.process == process.rank && !claim_copy(*static_cast<Request *>(stream.rts.sender)))
    return stream.may_take_over = false;
  // What a failed copy has written, the stream writes again.
  if (!try_copy_directly(*stream.receive, stream.rts, stream.offset))
    return stream.may_take_over = false;
  end_oldest(queue);
  return true;
}

bool NodeTransfers::advance() {
  bool moved = false;
  for (Queue<Outgoing> &queue : outgoing_)
    for (int sent = 0; sent < pieces_per_turn && send_piece(queue); ++sent)
      moved = true;
  for (Queue<Incoming> &queue : incoming_)
    moved |= fetch_written_lines(queue) || take_over_if_stalled(queue);
  const auto is_empty = [](const auto &queue) { return queue.streams.empty(); };
  std::erase_if(outgoing_, is_empty);
  std::erase_if(incoming_, is_empty);
  return moved;
}

} // namespace weft
