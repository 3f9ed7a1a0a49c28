#include "p2p/rendezvous.h"

#include "p2p/endpoint.h"

#include <algorithm>

namespace weft {
namespace {

// Below this, inviting the sender costs more than it saves.
constexpr std::size_t shortest_shared_copy = 32 * 1024;
// Between processes each piece is a system call.
constexpr std::size_t thread_piece = 16 * 1024;
constexpr std::size_t process_piece = 128 * 1024;
constexpr std::size_t stream_piece = Ring::arena_size / 8;
// So many pieces leave for one receiver before the rank looks at its own ring again.
constexpr unsigned pieces_per_turn = 8;

// The envelope of these two names the receiver: its request, process and mailbox.
struct Invitation {
  Request *send;
  std::byte *destination; // null if a buffer has gaps
  SharedCopy::Ticket ticket;
};
struct ClearToSend {
  Request *send;
  std::uint64_t size;
};

struct Fin {
  Request *send;
  bool cancelled;
};

Request *send_of(const Rts &rts) { return static_cast<Request *>(rts.sender); }
Mailbox &sender_of(const Rts &rts) { return *shm::mailbox_at(rts.process, rts.reply_to); }

template <class Payload>
void answer(const Request &receive, const Rts &rts, PacketKind kind, const Payload &payload) {
  const Envelope receiver{reinterpret_cast<std::uintptr_t>(&receive), process.rank,
                          static_cast<int>(receive.owner->address.mailbox)};
  sender_of(rts).push({receiver, sizeof payload, kind, 0, 0, 0}, &payload);
}

void end_receive(Request &receive) {
  receive.hold = {};
  receive.mark_complete();
}

void end_send(Request &send, bool cancelled) {
  send.owner->rendezvous_under_way.fetch_sub(1, std::memory_order_relaxed);
  send.on_done(send, cancelled);
}

// `copy` is as for SharedCopy::finish.
template <class Copy>
bool copy_with_sender(Request &receive, const Rts &rts, std::byte *destination, Copy copy) {
  Endpoint &endpoint = *receive.owner;
  const bool is_here = rts.process == process.rank;
  const auto own = std::pair(process.rank, endpoint.address.mailbox);
  const auto other = std::pair(rts.process, rts.reply_to);
  if (receive.size < shortest_shared_copy || own == other || core_is_crowded())
    return copy(0, receive.size);
  const std::size_t pieces = std::clamp<std::size_t>(
      receive.size / (is_here ? thread_piece : process_piece), 2, 8 + (receive.size >> 20));
  SharedCopy &shared = endpoint.inbox.shared_copy();
  const SharedCopy::Ticket ticket =
      shared.begin(receive.size, std::min<std::size_t>(pieces, 1 << 14), own < other);
  answer(receive, rts, PacketKind::CopyHelp, Invitation{send_of(rts), destination, ticket});
  return shared.finish(ticket, copy);
}

void copy_from_thread(Request &receive, const Rts &rts) {
  const Buffer from =
      rts.data != nullptr ? Buffer::of_bytes(rts.data, rts.size) : send_of(rts)->buffer;
  const bool is_plain = rts.data != nullptr && receive.buffer.is_contiguous();
  copy_with_sender(receive, rts, is_plain ? receive.buffer.data() : nullptr,
                   [&](std::size_t offset, std::size_t size) {
                     if (is_plain)
                       copy_bytes(receive.buffer.data() + offset, rts.data + offset, size);
                     else
                       copy_range(receive.buffer, from, offset, size);
                     return true;
                   });
}

bool try_copy_from_process(Request &receive, const Rts &rts) {
  if (!shm::has_cross_memory() || rts.data == nullptr || !receive.buffer.is_contiguous())
    return false;
  std::byte *const destination = receive.buffer.data();
  return copy_with_sender(receive, rts, destination, [&](std::size_t offset, std::size_t size) {
    return shm::read_from(rts.process, destination + offset, rts.data + offset, size);
  });
}

void help_receiver(const Envelope &receiver, const Invitation &invitation) {
  const auto copy = [&](std::size_t offset, std::size_t size) {
    const Request &send = *invitation.send;
    if (receiver.source != process.rank)
      return shm::write_to(receiver.source, invitation.destination + offset, send.data + offset,
                           size);
    if (invitation.destination != nullptr)
      copy_bytes(invitation.destination + offset, send.data + offset, size);
    else
      copy_range(reinterpret_cast<const Request *>(receiver.context)->buffer, send.buffer, offset,
                 size);
    return true;
  };
  shm::mailbox_at(receiver.source, receiver.tag)->shared_copy().help(invitation.ticket, copy);
}

// A piece's envelope holds the receive and the offset.
Header header_of_piece(const Streams::Stream &stream, std::size_t size) {
  return {{stream.receive, static_cast<int>(stream.offset >> 32), static_cast<int>(stream.offset)},
          static_cast<std::uint16_t>(size),
          PacketKind::Data,
          0,
          0,
          0};
}

void take_piece(const Header &header, const std::byte *payload) {
  auto &receive = *reinterpret_cast<Request *>(header.envelope.context);
  const std::size_t offset = static_cast<std::size_t>(header.envelope.source) << 32 |
                             static_cast<std::uint32_t>(header.envelope.tag);
  WEFT_ASSERT(offset + header.size <= receive.size && !receive.is_complete());
  receive.buffer.unpack_range(payload, offset, header.size);
  if (offset + header.size != receive.size)
    return;
  receive.owner->rendezvous_under_way.fetch_sub(1, std::memory_order_relaxed);
  end_receive(receive);
}

} // namespace

void fetch_within_node(Request &receive, const Rts &rts, const std::byte *carried) {
  if (carried != nullptr || receive.size == 0) {
    // First, so that the sender need not wait for the copy.
    send_fin(rts, false);
    receive.buffer.unpack(carried, receive.size);
  } else if (rts.process == process.rank) {
    copy_from_thread(receive, rts);
    send_fin(rts, false);
  } else if (try_copy_from_process(receive, rts)) {
    send_fin(rts, false);
  } else {
    receive.owner->rendezvous_under_way.fetch_add(1, std::memory_order_relaxed);
    return answer(receive, rts, PacketKind::Cts, ClearToSend{send_of(rts), receive.size});
  }
  end_receive(receive);
}

void send_fin(const Rts &rts, bool cancelled) {
  const Fin fin{send_of(rts), cancelled};
  sender_of(rts).push({{}, sizeof fin, PacketKind::Fin, 0, 0, 0}, &fin);
}

void accept_rendezvous_packet(Endpoint &endpoint, const Header &header, const std::byte *payload) {
  if (header.kind == PacketKind::Fin) {
    const auto fin = load_as<Fin>(payload);
    end_send(*fin.send, fin.cancelled);
  } else if (header.kind == PacketKind::Data) {
    take_piece(header, payload);
  } else if (header.kind == PacketKind::CopyHelp) {
    help_receiver(header.envelope, load_as<Invitation>(payload));
  } else {
    WEFT_ASSERT(header.kind == PacketKind::Cts);
    const auto cts = load_as<ClearToSend>(payload);
    endpoint.streams.add(*shm::mailbox_at(header.envelope.source, header.envelope.tag),
                         {cts.send, header.envelope.context, 0, cts.size});
  }
}

void Streams::add(Mailbox &receiver, const Stream &stream) {
  auto queue = std::ranges::find(queues_, &receiver, &Queue::receiver);
  if (queue == queues_.end())
    queue = queues_.insert(queue, {&receiver, {}});
  queue->streams.push_back(stream);
}

bool Streams::advance() {
  bool moved = false;
  for (Queue &queue : queues_)
    for (unsigned pieces = 0; pieces < pieces_per_turn && !queue.streams.empty(); ++pieces) {
      Stream &stream = queue.streams.front();
      const std::size_t size = std::min(stream_piece, stream.size - stream.offset);
      if (!queue.receiver->try_push_with(header_of_piece(stream, size), [&](std::byte *to) {
            stream.send->buffer.pack_range(to, stream.offset, size);
          }))
        break;
      moved = true;
      stream.offset += size;
      if (stream.offset == stream.size) {
        end_send(*stream.send, false);
        queue.streams.pop_front();
      }
    }
  std::erase_if(queues_, [](const Queue &queue) { return queue.streams.empty(); });
  return moved;
}

} // namespace weft
