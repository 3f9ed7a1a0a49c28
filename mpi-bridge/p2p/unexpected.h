// Messages that arrived before their receive.
#pragma once

#include "p2p/matcher.h"

#include <utility>

namespace weft {

// Its payload, the message or an Rts, follows it in memory.
struct UnexpectedMessage : MatchEntry {
  Header header;

  std::byte *payload() { return reinterpret_cast<std::byte *>(this + 1); }
  std::size_t message_size() {
    return header.kind == PacketKind::Rts ? load_as<Rts>(payload()).size : header.size;
  }
};

// Their memory, under the rank's lock. Small ones are recycled, so a steady flow allocates nothing.
class UnexpectedPool {
public:
  UnexpectedPool() = default;
  UnexpectedPool(const UnexpectedPool &) = delete;
  UnexpectedPool &operator=(const UnexpectedPool &) = delete;

  WEFT_INLINE UnexpectedMessage &keep(const Header &header, const std::byte *payload) {
    const std::size_t room = room_for(header.size);
    UnexpectedMessage *message = spare_;
    if (room == smallest_room && message != nullptr) {
      spare_ = static_cast<UnexpectedMessage *>(message->next);
      --spare_count_;
    } else {
      message = new (::operator new(room)) UnexpectedMessage;
    }
    bytes_ += room;
    message->envelope = header.envelope;
    message->header = header;
    copy_bytes(message->payload(), payload, header.size);
    return *message;
  }

  WEFT_INLINE void release(UnexpectedMessage &message) {
    const std::size_t room = room_for(message.header.size);
    bytes_ -= room;
    if (room == smallest_room && spare_count_ < spare_limit) {
      message.next = std::exchange(spare_, &message);
      ++spare_count_;
    } else {
      ::operator delete(&message);
    }
  }

  std::size_t bytes() const { return bytes_; }

private:
  static constexpr std::size_t smallest_room = sizeof(UnexpectedMessage) + inline_limit;
  static constexpr std::size_t spare_limit = 512;

  static std::size_t room_for(std::size_t payload) {
    return sizeof(UnexpectedMessage) + std::max(payload, inline_limit);
  }

  UnexpectedMessage *spare_ = nullptr;
  std::size_t spare_count_ = 0;
  std::size_t bytes_ = 0;
};

} // namespace weft
