#include "datatype/block_copy.h"

namespace weft {
namespace {

struct AtStride {
  WEFT_INLINE std::byte *next() { return std::exchange(address, offset_address(address, stride)); }
  WEFT_INLINE std::byte *ahead(MPI_Count blocks) const {
    return offset_address(address, blocks * stride);
  }
  WEFT_INLINE void skip(MPI_Count blocks) {
    address = ahead(blocks);
    // Else the compiler derives each address from the one before, and the additions set the pace.
    asm("" : "+r"(address));
  }

  std::byte *address;
  MPI_Count stride;
};

struct AtOffsets {
  WEFT_INLINE std::byte *next() { return offset_address(base, *offset++); }
  WEFT_INLINE std::byte *ahead(MPI_Count blocks) const {
    return offset_address(base, offset[blocks]);
  }
  WEFT_INLINE void skip(MPI_Count blocks) { offset += blocks; }

  std::byte *base;
  const MPI_Count *offset;
};

template <std::size_t size, class To, class From>
WEFT_INLINE void copy_fixed(To to, From from, std::size_t count) {
  constexpr int batch = 4;
  for (; count >= batch; count -= batch, to.skip(batch), from.skip(batch))
    for (int index = 0; index < batch; ++index)
      std::memcpy(to.ahead(index), from.ahead(index), size);
#pragma clang loop unroll(disable) vectorize(disable)
  for (; count != 0; --count)
    std::memcpy(to.next(), from.next(), size);
}

template <std::size_t width, class To, class From>
WEFT_INLINE void copy_by_ends(To to, From from, std::size_t size, std::size_t count) {
#pragma clang loop unroll(disable)
  for (; count != 0; --count)
    copy_ends<width>(to.next(), from.next(), size);
}

template <class To, class From>
void copy_sized(To to, From from, std::size_t size, std::size_t count) {
  if (size == 8)
    return copy_fixed<8>(to, from, count);
  if (size == 4)
    return copy_fixed<4>(to, from, count);
  if (size == 16)
    return copy_fixed<16>(to, from, count);
  if (size == 1)
    return copy_fixed<1>(to, from, count);
  if (size < 4)
    return copy_by_ends<2>(to, from, size, count);
  if (size < 8)
    return copy_by_ends<4>(to, from, size, count);
  if (size < 16)
    return copy_by_ends<8>(to, from, size, count);
  if (size <= 32)
    return copy_by_ends<16>(to, from, size, count);
  if (size <= 64)
    return copy_by_ends<32>(to, from, size, count);
  if (size <= 128)
    return copy_by_ends<64>(to, from, size, count);
  // Long blocks may well be in a window that another core reads.
  for (; count != 0; --count)
    if (size < shortest_long_copy)
      copy_short(to.next(), from.next(), size);
    else
      copy_with_cached_stores(to.next(), from.next(), size);
}

template <class To> void copy_from(To to, const Places &from, std::size_t size, std::size_t count) {
  if (from.offsets != nullptr)
    copy_sized(to, AtOffsets{from.base, from.offsets}, size, count);
  else
    copy_sized(to, AtStride{from.base, from.stride}, size, count);
}

} // namespace

void copy_blocks(const Places &to, const Places &from, std::size_t size, std::size_t count) {
  if (to.offsets != nullptr)
    copy_from(AtOffsets{to.base, to.offsets}, from, size, count);
  else
    copy_from(AtStride{to.base, to.stride}, from, size, count);
}

} // namespace weft
