// Copies into memory that another core reads.
//
// Cached stores must first take each line from the reader's cache. On some processors and at some
// distances that is so slow that non-temporal stores, which go through memory, are several times
// faster; on others it is the reverse. So a trial decides, for each reader and size.
#pragma once

#include "base/copy.h"
#include "base/settings.h"
#include "base/trial.h"

namespace weft {

// Any address that stands for the rank that reads, or for the ranks.
using Reader = const void *;

// A string move has to start up, and gains nothing on fewer lines.
inline constexpr std::size_t longest_plain_copy = 768;

// Has `fill(stage, offset, size)` produce the bytes in the nearest cache, a piece at a time, and
// `copy` take them from there.
template <class Fill, class Copy>
void write_staged(std::byte *to, std::size_t size, Fill fill, Copy copy) {
  constexpr std::size_t piece = 8192;
  alignas(64) std::array<std::byte, piece + 64> room;
  std::byte *const stage = &room[seem_to_overlap(to, room.data()) ? 64 : 0];
  for (std::size_t done = 0; done < size; done += piece) {
    const std::size_t part = std::min(piece, size - done);
    fill(stage, done, part);
    copy(to + done, stage, part);
  }
}

[[gnu::noinline]] inline void copy_with_cached_stores(std::byte *to, const std::byte *from,
                                                      std::size_t size) {
  if (!seem_to_overlap(to, from))
    return copy_with_string_move(to, from, size);
  write_staged(
      to, size,
      [from](std::byte *stage, std::size_t offset, std::size_t part) {
        copy_bytes(stage, from + offset, part);
      },
      copy_with_string_move);
}

[[gnu::noinline]] inline void copy_long_to_peer(std::byte *to, const std::byte *from,
                                                std::size_t size, Reader reader) {
  // The writer's time does not show that the reader must then go to memory.
  constexpr double non_temporal_weight = 1.5;
  // The fence after fewer non-temporal stores takes longer than they can save.
  constexpr std::size_t shortest_trial = 2048;
  if (settings.copy == CopyChoice::NonTemporal) [[unlikely]]
    return copy_non_temporal(to, from, size);
  if (settings.copy != CopyChoice::Measured || size < shortest_trial)
    return copy_with_cached_stores(to, from, size);
  const Trial trial(reinterpret_cast<std::uintptr_t>(reader), size);
  if (trial.takes_rival()) {
    copy_non_temporal(to, from, size);
    return trial.end(size, non_temporal_weight);
  }
  copy_with_cached_stores(to, from, size);
  if (trial.is_timed())
    await_own_stores();
  trial.end(size);
}

// Afterwards a release publishes the bytes, as after any other store.
WEFT_INLINE void copy_to_peer(std::byte *to, const std::byte *from, std::size_t size,
                              Reader reader) {
  if (size <= longest_plain_copy)
    copy_bytes(to, from, size);
  else
    copy_long_to_peer(to, from, size, reader);
}

} // namespace weft
