#include "p2p/direct_copy.h"

#include "base/machine.h"
#include "base/peer_copy.h"
#include "p2p/endpoint.h"

#include <algorithm>

namespace weft {
namespace {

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
  const ProtocolRule &rule = protocol_for(Occasion::DirectCopy, receive, rts);
  if (offset != 0 || rule.protocol != Protocol::BothCopy || own == other || core_is_crowded())
    return copy(offset, receive.size - offset);
  const std::size_t pieces =
      std::clamp<std::size_t>(receive.size / rule.pieces.first, 2,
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

const ProtocolRule &protocol_for(Occasion occasion, const Request &receive, const Rts &rts) {
  return protocol_for(occasion, shm::distance_to(rts.process),
                      is_plain(receive, rts) ? Packing::Contiguous : Packing::Gaps, receive.size);
}

double weight_of_direct_copy(std::size_t size) {
  static const std::size_t cache_size = private_cache_size();
  return size < 8 * cache_size ? 3 : 1;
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
  SharedCopy &shared = shm::mailbox_at(receiver.source, receiver.tag)->shared_copy();
  const auto copy = [&](std::size_t first, std::size_t size) {
    const Request &send = *invitation.send;
    if (receiver.source != process.rank)
      return shm::write_to(receiver.source, invitation.destination + first, send.data + first,
                           size);
    if (invitation.destination != nullptr)
      copy_to_peer(invitation.destination + first, send.data + first, size, &shared);
    else
      copy_range(reinterpret_cast<const Request *>(receiver.context)->buffer, send.buffer, first,
                 size);
    return true;
  };
  shared.help(invitation.ticket, copy);
}

} // namespace weft
