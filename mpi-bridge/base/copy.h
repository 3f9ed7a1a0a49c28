// Copies of contiguous bytes.
//
// A string move (`rep movsb`) of a few KiB writes whole cache lines without fetching them. That
// more than doubles the speed of a copy into lines that another core has read.
#pragma once

#include "base/compiler.h"

#include <algorithm>
#include <array>
#include <bit>

namespace weft {

inline constexpr std::size_t shortest_long_copy = 2048;

// AMD's processors take such addresses to overlap. Their string move then fetches each line, and on
// some it is thirty times slower.
inline bool seem_to_overlap(const void *to, const void *from) {
  const auto distance =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  return (distance - 1) % 4096 < 63;
}

#if defined(__x86_64__)
// Takes at least 64 bytes. All stores but the first and the last are aligned.
[[gnu::target("avx2")]] inline void copy_with_vectors(std::byte *to, const std::byte *from,
                                                      std::size_t size) {
  using Vector = std::uint64_t __attribute__((vector_size(32)));
  constexpr std::size_t step = 2 * sizeof(Vector);
  std::memcpy(to, from, step);
  for (std::size_t at = step - reinterpret_cast<std::uintptr_t>(to) % step; at + step < size;
       at += step) {
    Vector low;
    Vector high;
    std::memcpy(&low, from + at, sizeof low);
    std::memcpy(&high, from + at + sizeof low, sizeof high);
    std::memcpy(to + at, &low, sizeof low);
    std::memcpy(to + at + sizeof low, &high, sizeof high);
  }
  std::memcpy(to + size - step, from + size - step, step);
}
#endif

// On Zen 3 and later, glibc uses the string move at any distance or never, by its version.
[[gnu::noinline]] inline void copy_long(std::byte *to, const std::byte *from, std::size_t size) {
#if defined(__x86_64__) && !defined(WEFT_THREAD_SANITIZER)
  if (__builtin_cpu_is("amd") && __builtin_cpu_supports("avx2") && !__builtin_cpu_is("amdfam17h")) {
    if (seem_to_overlap(to, from))
      copy_with_vectors(to, from, size);
    else
      asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
#endif
  std::memcpy(to, from, size);
}

// memcpy that stays inline for the smallest messages and accepts null with size 0.
WEFT_INLINE void copy_bytes(void *destination, const void *source, std::size_t size) {
  auto *to = static_cast<std::byte *>(destination);
  const auto *from = static_cast<const std::byte *>(source);
  if (size >= 8 && size <= 16) {
    std::memcpy(to, from, 8);
    std::memcpy(to + size - 8, from + size - 8, 8);
  } else if (size == 4) {
    std::memcpy(to, from, 4);
  } else if (size >= shortest_long_copy) {
    copy_long(to, from, size);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

// Up to 8 bytes to and from a word, without a call.
static_assert(std::endian::native == std::endian::little);
WEFT_INLINE std::uint64_t gather_word(const std::byte *from, std::size_t size) {
  if (size == 8)
    return load_as<std::uint64_t>(from);
  if (size == 4)
    return load_as<std::uint32_t>(from);
  std::uint64_t word = 0;
  while (size != 0)
    word = word << 8 | std::to_integer<std::uint64_t>(from[--size]);
  return word;
}
WEFT_INLINE void scatter_word(std::byte *to, std::uint64_t word, std::size_t size) {
  if (size == 8)
    std::memcpy(to, &word, 8);
  else if (size == 4)
    std::memcpy(to, &word, 4);
  else
    for (; size != 0; --size, word >>= 8)
      *to++ = static_cast<std::byte>(word);
}

// Writes with string moves what `fill(stage, offset, size)` produces by other stores.
template <class Fill> void write_staged(std::byte *to, std::size_t size, Fill fill) {
  constexpr std::size_t piece = 8192;
  alignas(64) std::array<std::byte, piece + 64> room;
  std::byte *const stage = &room[seem_to_overlap(to, room.data()) ? 64 : 0];
  for (std::size_t done = 0; done < size; done += piece) {
    const std::size_t part = std::min(piece, size - done);
    fill(stage, done, part);
    copy_bytes(to + done, stage, part);
  }
}

// copy_bytes for a destination that another core reads.
[[gnu::noinline]] inline void copy_to_peer(std::byte *to, const std::byte *from, std::size_t size) {
  if (size <= shortest_long_copy || !seem_to_overlap(to, from))
    return copy_bytes(to, from, size);
  write_staged(to, size, [from](std::byte *stage, std::size_t offset, std::size_t part) {
    copy_bytes(stage, from + offset, part);
  });
}

} // namespace weft
