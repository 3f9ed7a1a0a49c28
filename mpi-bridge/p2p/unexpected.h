// The entries of the unexpected queue: messages that arrived before their receive.
#pragma once

#include "p2p/matcher.h"

#include <map>
#include <utility>

namespace weft {

// Its payload, the message or an Rts, follows it in memory.
struct UnexpectedMessage : MatchEntry {
  Header header;
  std::uint32_t size;        // of the payload, which may be more than a header can tell
  std::uint32_t held_number; // see FlowControl; 0 unless its sender has held it back

  std::byte *payload() { return reinterpret_cast<std::byte *>(this + 1); }
  std::size_t message_size() {
    return header.kind == PacketKind::Rts || is_taken_in() ? load_as<Rts>(payload()).size : size;
  }
  // Its payload is still the Rts.
  bool is_taken_in() const { return held_number != 0 && header.kind != PacketKind::Rts; }
};

// The memory of an endpoint's unexpected messages, under its lock. Small ones are recycled, so
// steady traffic allocates nothing.
class UnexpectedPool {
public:
  UnexpectedPool() = default;
  UnexpectedPool(const UnexpectedPool &) = delete;
  UnexpectedPool &operator=(const UnexpectedPool &) = delete;

  // The caller writes the payload.
  WEFT_INLINE UnexpectedMessage &take(const Header &header, std::size_t size) {
    const std::size_t room = room_for(size);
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
    message->size = size;
    message->held_number = 0;
    return *message;
  }

  WEFT_INLINE void release(UnexpectedMessage &message) {
    const std::size_t room = room_for(message.size);
    bytes_ -= room;
    if (room == smallest_room && spare_count_ < spare_limit) {
      message.next = std::exchange(spare_, &message);
      ++spare_count_;
    } else {
      ::operator delete(&message);
    }
  }

  // Takes a message over from another pool, so that it can be released to this one.
  void adopt(const UnexpectedMessage &message, UnexpectedPool &from) {
    from.bytes_ -= room_for(message.size);
    bytes_ += room_for(message.size);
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

// Finds the RTS of a cancelled send in the unexpected queue. It is built at a cancellation and
// dropped when no RTS is left, so that only programs that cancel pay for it.
class RtsIndex {
public:
  WEFT_INLINE void add(UnexpectedMessage &message) {
    if (!by_sender_.empty()) [[unlikely]]
      insert(message);
  }
  WEFT_INLINE void remove(UnexpectedMessage &message) {
    if (!by_sender_.empty() && message.header.kind == PacketKind::Rts) [[unlikely]]
      by_sender_.erase(key_of(load_as<Rts>(message.payload())));
  }

  // Null if it has been received. `oldest` begins the queue.
  UnexpectedMessage *find(const Rts &cancelled, MatchEntry *oldest) {
    if (by_sender_.empty())
      for (MatchEntry *entry = oldest; entry != nullptr; entry = entry->next)
        insert(static_cast<UnexpectedMessage &>(*entry));
    const auto found = by_sender_.find(key_of(cancelled));
    return found != by_sender_.end() ? found->second : nullptr;
  }

private:
  using Key = std::pair<int, std::uintptr_t>;

  static Key key_of(const Rts &rts) {
    return {rts.process, reinterpret_cast<std::uintptr_t>(rts.sender)};
  }
  WEFT_COLD void insert(UnexpectedMessage &message) {
    if (message.header.kind == PacketKind::Rts)
      by_sender_[key_of(load_as<Rts>(message.payload()))] = &message;
  }

  std::map<Key, UnexpectedMessage *> by_sender_;
};

} // namespace weft
