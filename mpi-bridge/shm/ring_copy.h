// Copies a long payload into a ring. Between cores that share no cache, it is about twice as fast
// to write past the caches and let the reader fetch the bytes from memory.
#pragma once

#include "base/faster_of_two.h"
#include "datatype/buffer.h"

namespace weft::shm {

inline constexpr std::size_t shortest_ring_copy = 2048;

// As from.pack_range(to, offset, size). `stores` belongs to the pair of ranks.
void copy_to_ring(FasterOfTwo &stores, std::byte *to, const Buffer &from, std::size_t offset,
                  std::size_t size);

} // namespace weft::shm
