#include "p2p/direct_copy.h"

#include "base/machine.h"
#include "base/remoteness.h"
#include "p2p/endpoint.h"

#include <algorithm>

namespace weft {
namespace {

// Below this, inviting the sender costs more than it saves.
constexpr std::size_t shortest_shared_copy = 32 * 1024;
// Between processes each piece is a system call.
constexpr std::size_t thread_piece = 16 * 1024;
constexpr std::size_t process_piece = 128 * 1024;

// Its envelope names the receiver: the request, the process and the mailbox.
struct Invitation {
  const Request *send;
  std::byte *destination; // null if a buffer has gaps
  SharedCopy::Ticket ticket;
};

// `copy` is as for SharedCopy::finish.
template <class Copy>
bool copy_with_sender(Request &receive, const Rts &rts, std::size_t offset, std::byte *destination,
                      Copy copy) {
  Endpoint &endpoint = *receive.owner;
  const auto own = std::pair(process.rank, endpoint.address.mailbox);
  const auto other = std::pair(rts.process, rts.reply_to);
  if (offset != 0 || receive.size < shortest_shared_copy || own == other || core_is_crowded())
    return copy(offset, receive.size - offset);
  const std::size_t pieces = std::clamp<std::size_t>(
      receive.size / (rts.process == process.rank ? thread_piece : process_piece), 2,
      std::min<std::size_t>(8 + (receive.size >> 20), 1 << 14));
  SharedCopy &shared = endpoint.inbox.shared_copy();
  const Invitation invitation{static_cast<const Request *>(rts.sender), destination,
                              shared.begin(receive.size, pieces, own < other)};
  const Envelope receiver{reinterpret_cast<std::uintptr_t>(&receive), own.first,
                          static_cast<int>(own.second)};
  shm::mailbox_at(rts.process, rts.reply_to)
      ->push({receiver, sizeof invitation, PacketKind::CopyHelp, 0, 0, 0}, &invitation);
  return shared.finish(invitation.ticket, copy);
}

bool is_plain(const Request &receive, const Rts &rts) {
  return rts.data != nullptr && receive.buffer.is_contiguous();
}

} // namespace

// Between processes the kernel has to pin the pages, and a stream puts both cores to work on gaps.
// Otherwise it depends on where the data is now. Lines that a direct copy takes from the sender's
// cache cost as much again when the sender next writes them.
bool direct_copy_is_faster(const Request &receive, const Rts &rts) {
  static const std::size_t cache_size = private_cache_size();
  if (rts.process != process.rank || !is_plain(receive, rts))
    return false;
  if (receive.size >= 8 * cache_size)
    return true;
  // In the half that the receiver would copy.
  const std::size_t place =
      receive.size / 4 * (receive.owner->address.mailbox < rts.reply_to ? 1 : 3);
  return remoteness_of(rts.data + place) <=
         (receive.size < cache_size ? Remoteness::AtHand : Remoteness::OtherCore);
}

std::byte *destination_for_sender(const Request &receive, const Rts &rts) {
  return rts.process == process.rank && is_plain(receive, rts) ? receive.buffer.data() : nullptr;
}

bool can_copy_directly(const Request &receive, const Rts &rts) {
  return rts.process == process.rank || (shm::has_cross_memory() && is_plain(receive, rts));
}

bool try_copy_directly(Request &receive, const Rts &rts, std::size_t offset) {
  std::byte *const destination = is_plain(receive, rts) ? receive.buffer.data() : nullptr;
  const auto copy = [&](std::size_t first, std::size_t size) {
    if (rts.process != process.rank)
      return shm::read_from(rts.process, destination + first, rts.data + first, size);
    if (destination != nullptr)
      copy_bytes(destination + first, rts.data + first, size);
    else
      copy_range(receive.buffer, static_cast<const Request *>(rts.sender)->buffer, first, size);
    return true;
  };
  return copy_with_sender(receive, rts, offset, destination, copy);
}

void help_receiver(const Header &header, const std::byte *payload) {
  const Envelope &receiver = header.envelope;
  const auto invitation = load_as<Invitation>(payload);
  const auto copy = [&](std::size_t first, std::size_t size) {
    const Request &send = *invitation.send;
    if (receiver.source != process.rank)
      return shm::write_to(receiver.source, invitation.destination + first, send.data + first,
                           size);
    if (invitation.destination != nullptr)
      copy_to_peer(invitation.destination + first, send.data + first, size);
    else
      copy_range(reinterpret_cast<const Request *>(receiver.context)->buffer, send.buffer, first,
                 size);
    return true;
  };
  shm::mailbox_at(receiver.source, receiver.tag)->shared_copy().help(invitation.ticket, copy);
}

} // namespace weft
