// One MPICH message between two VCIs: packets back to back, each a header and its padded payload.
#pragma once

#include "shm/packet.h"

#include <array>

namespace weft {

class Frame {
public:
  static constexpr std::size_t capacity = sizeof(Header) + payload_limit;

  static constexpr std::size_t space_for(std::size_t payload) {
    return sizeof(Header) + round_up(payload, alignof(Header));
  }

  std::byte *data() { return bytes_.data(); }
  std::size_t size() const { return size_; }
  void clear() { size_ = 0; }

  // Returns where the payload goes. The caller has checked that there is room.
  WEFT_INLINE std::byte *append(const Header &header, std::uint32_t mailbox) {
    if (size_ != 0)
      header_at(last_).carrier |= more_follows;
    last_ = size_;
    header_at(last_) = header;
    header_at(last_).carrier = mailbox;
    size_ += space_for(header.size);
    return &bytes_[last_] + sizeof(Header);
  }

  // Calls `visit(header, mailbox, payload)` for each packet of a frame that has been received. The
  // frame marks its own end, which saves asking MPICH for the length.
  template <class Visit> WEFT_INLINE void for_each_packet(Visit visit) {
    for (std::size_t offset = 0;; offset += space_for(header_at(offset).size)) {
      const Header &header = header_at(offset);
      visit(header, header.carrier & ~more_follows, &bytes_[offset] + sizeof(Header));
      if ((header.carrier & more_follows) == 0)
        return;
    }
  }

private:
  static constexpr std::uint32_t more_follows = 1U << 31;

  Header &header_at(std::size_t offset) { return *reinterpret_cast<Header *>(&bytes_[offset]); }

  std::size_t size_ = 0;
  std::size_t last_ = 0;
  alignas(Header) std::array<std::byte, capacity> bytes_;
};

} // namespace weft
