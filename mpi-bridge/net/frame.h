// One message between two channels: a FrameHeader, then packets back to back, each a Header and its
// padded payload. A packet's `carrier` is the mailbox that it is for.
#pragma once

#include "shm/packet.h"

#include <array>
#include <span>

namespace weft::net {

struct FrameHeader {
  std::int32_t process;
  std::int32_t channel;
  std::uint32_t sequence;     // counts the frames of one connection
  std::uint32_t size;         // with this header, without an attachment
  std::uint64_t credit_limit; // see credit.h
};

// The payload of a packet of the kind Credit, which is for the channel itself.
struct Note {
  enum class Kind : std::uint8_t {
    Update,      // its frame brings more credit
    Request,     // for the credit limit `amount`, to send to the mailbox `subject`
    Congested,   // refuses that request
    Recall,      // of all credit but `amount`
    Return,      // of `amount`
    Fence,       // behind the last detour to the channel `subject`
    FencePassed, // answers it
    Close,       // asks to close the connection, of which `subject` frames have been read
  };
  Kind kind;
  std::uint32_t subject;
  std::uint64_t amount;
};

class Frame {
public:
  static constexpr std::size_t capacity = sizeof(FrameHeader) + sizeof(Header) + payload_limit;

  static constexpr std::size_t space_for(std::size_t payload) {
    return sizeof(Header) + round_up(payload, alignof(Header));
  }

  std::size_t size() const { return size_; }
  void clear() { size_ = sizeof(FrameHeader); }
  bool has_room_for(std::size_t payload) const { return size_ + space_for(payload) <= capacity; }

  // Returns where the payload goes.
  WEFT_INLINE std::byte *append(const Header &header) {
    std::byte *place = &bytes_[size_];
    size_ += space_for(header.size);
    // The padding must not carry what the frame held before.
    std::memset(bytes_.data() + size_ - alignof(Header), 0, alignof(Header));
    std::memcpy(place, &header, sizeof header);
    return place + sizeof header;
  }

  std::span<const std::byte> seal(FrameHeader header) {
    header.size = static_cast<std::uint32_t>(size_);
    std::memcpy(bytes_.data(), &header, sizeof header);
    return {bytes_.data(), size_};
  }

  // Calls `visit(header, payload)` for each packet of a frame that has arrived.
  template <class Visit>
  WEFT_INLINE static void for_each_packet(std::span<const std::byte> frame, Visit visit) {
    for (std::size_t offset = sizeof(FrameHeader); offset < frame.size();) {
      const auto header = load_as<Header>(&frame[offset]);
      visit(header, &frame[offset] + sizeof header);
      offset += space_for(header.size);
    }
  }

private:
  std::size_t size_ = sizeof(FrameHeader);
  alignas(Header) std::array<std::byte, capacity> bytes_;
};

} // namespace weft::net
