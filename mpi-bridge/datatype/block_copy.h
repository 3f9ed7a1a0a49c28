// The loops that move data with gaps.
#pragma once

#include "base/peer_copy.h"
#include "datatype/blocks.h"

namespace weft {

// Copies between `width` and twice as many bytes, in two moves that may overlap.
template <std::size_t width>
WEFT_INLINE void copy_ends(std::byte *to, const std::byte *from, std::size_t size) {
  std::memcpy(to, from, width);
  std::memcpy(to + size - width, from + size - width, width);
}

// For blocks whose sizes vary and are mostly small, where a call costs more than the copy.
WEFT_INLINE void copy_short(std::byte *to, const std::byte *from, std::size_t size) {
  if (size <= 16) {
    if (size >= 8)
      copy_ends<8>(to, from, size);
    else if (size >= 4)
      copy_ends<4>(to, from, size);
    else if (size >= 2)
      copy_ends<2>(to, from, size);
    else if (size == 1)
      *to = *from;
  } else if (size <= 32) {
    copy_ends<16>(to, from, size);
  } else if (size <= 64) {
    copy_ends<32>(to, from, size);
  } else {
    std::memcpy(to, from, size);
  }
}

WEFT_INLINE void copy_any(std::byte *to, const std::byte *from, std::size_t size) {
  if (size < shortest_long_copy) [[likely]]
    copy_short(to, from, size);
  else
    copy_long(to, from, size);
}

WEFT_INLINE void copy_any_to_peer(std::byte *to, const std::byte *from, std::size_t size,
                                  Reader reader) {
  if (size <= longest_plain_copy) [[likely]]
    copy_short(to, from, size);
  else
    copy_long_to_peer(to, from, size, reader);
}

// Copies `count` blocks of `size` bytes, with a loop for that size.
void copy_blocks(const Places &to, const Places &from, std::size_t size, std::size_t count);

} // namespace weft
