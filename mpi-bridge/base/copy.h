// Copies of contiguous bytes, in each way that the processor has.
//
// On some processors a string move (`rep movsb`) of a few KiB writes whole cache lines without
// fetching them. That more than doubles the speed of a copy into lines that another core has read.
#pragma once

#include "base/compiler.h"

#include <algorithm>
#include <array>
#include <bit>

#if defined(__x86_64__)
#include <cpuid.h>
#include <emmintrin.h>
#endif

namespace weft {

inline constexpr std::size_t shortest_long_copy = 2048;

// AMD's processors can mistake separate buffers for overlapping ones, by the low bits of their
// addresses. Their string move then fetches each line, and on some it is thirty times slower.
inline bool seem_to_overlap(const void *to, const void *from) {
  const auto distance =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  return (distance - 1) % 4096 < 63;
}

#if defined(__x86_64__)
// What the processor says of itself, in the flag ERMS.
inline bool has_fast_string_moves() {
  static const bool has = [] {
    unsigned features = 0;
    unsigned unused = 0;
    return __get_cpuid_count(7, 0, &unused, &features, &unused, &unused) != 0 &&
           (features >> 9 & 1) != 0;
  }();
  return has;
}

// Takes at least 64 bytes. All stores but the first and the last are aligned. It asks for its lines
// sooner than the processor would.
template <std::size_t width>
WEFT_INLINE void copy_by(std::byte *to, const std::byte *from, std::size_t size) {
  // NOLINTNEXTLINE(modernize-use-using): GCC would drop the attribute
  typedef std::uint64_t Vector __attribute__((vector_size(width)));
  const std::size_t ahead = std::min<std::size_t>(size, 2048);
  for (std::size_t at = 0; at < ahead; at += 64)
    __builtin_prefetch(from + at);
  std::memcpy(to, from, 64);
  for (std::size_t at = 64 - reinterpret_cast<std::uintptr_t>(to) % 64; at + 64 < size; at += 64) {
    if (at + ahead < size)
      __builtin_prefetch(from + at + ahead);
    for (std::size_t part = at; part != at + 64; part += width) {
      Vector vector;
      std::memcpy(&vector, from + part, width);
      std::memcpy(to + part, &vector, width);
    }
  }
  std::memcpy(to + size - 64, from + size - 64, 64);
}
[[gnu::target("avx2")]] inline void copy_by_32(std::byte *to, const std::byte *from,
                                               std::size_t size) {
  copy_by<32>(to, from, size);
}
[[gnu::target("avx512f")]] inline void copy_by_64(std::byte *to, const std::byte *from,
                                                  std::size_t size) {
  copy_by<64>(to, from, size);
}
#endif

// Takes at least 64 bytes, and leaves them in the nearest cache.
inline void copy_with_vectors(std::byte *to, const std::byte *from, std::size_t size) {
#if defined(__x86_64__) && !defined(WEFT_THREAD_SANITIZER)
  // Processors from before VBMI2 lower their clock for the widest vectors.
  if (__builtin_cpu_supports("avx512vbmi2"))
    return copy_by_64(to, from, size);
  if (__builtin_cpu_supports("avx2"))
    return copy_by_32(to, from, size);
#endif
  std::memcpy(to, from, size);
}

// glibc uses the string move at any distance or never, by its version and the processor's name. It
// has better ways for what outgrows the caches.
inline void copy_with_string_move(std::byte *to, const std::byte *from, std::size_t size) {
#if defined(__x86_64__) && !defined(WEFT_THREAD_SANITIZER)
  constexpr std::size_t longest_string_move = 16 << 20;
  if (size <= longest_string_move && has_fast_string_moves()) {
    asm volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
    return;
  }
#endif
  std::memcpy(to, from, size);
}

// For bytes that this core reads next.
[[gnu::noinline]] inline void copy_long(std::byte *to, const std::byte *from, std::size_t size) {
  constexpr std::size_t fits_nearest_cache = 16384;
  if (size <= fits_nearest_cache || seem_to_overlap(to, from))
    copy_with_vectors(to, from, size);
  else
    copy_with_string_move(to, from, size);
}

// Returns when the thread's stores, non-temporal ones included, come before any that follow.
WEFT_INLINE void await_own_stores() {
#if defined(__x86_64__)
  _mm_mfence();
#elif defined(__aarch64__)
  asm volatile("dsb ishst" ::: "memory");
#endif
}

// Writes 64 aligned bytes past the caches, where the processor can.
WEFT_INLINE void store_non_temporal(std::byte *to, const std::byte *from) {
#if defined(__x86_64__) && !defined(WEFT_THREAD_SANITIZER)
  for (std::size_t at = 0; at < 64; at += sizeof(__m128i))
    _mm_stream_si128(reinterpret_cast<__m128i *>(to + at), load_as<__m128i>(from + at));
#elif defined(__aarch64__) && !defined(WEFT_THREAD_SANITIZER)
  using Vector = std::uint64_t __attribute__((vector_size(16)));
  for (std::size_t at = 0; at < 64; at += 2 * sizeof(Vector))
    asm volatile("stnp %q1, %q2, [%0]"
                 :
                 : "r"(to + at), "w"(load_as<Vector>(from + at)),
                   "w"(load_as<Vector>(from + at + sizeof(Vector)))
                 : "memory");
#else
  std::memcpy(to, from, 64);
#endif
}

// Takes at least 64 bytes. On x86 a release does not order such stores, so it ends with a fence.
inline void copy_non_temporal(std::byte *to, const std::byte *from, std::size_t size) {
  std::size_t at = -reinterpret_cast<std::uintptr_t>(to) % 64;
  std::memcpy(to, from, at);
  for (; at + 64 <= size; at += 64)
    store_non_temporal(to + at, from + at);
  std::memcpy(to + at, from + at, size - at);
  await_own_stores();
}

// Brings the bytes into this core's caches. Loads do that faster than prefetches.
inline void fetch_lines(const std::byte *bytes, std::size_t size) {
  for (std::size_t at = 0; at < size; at += cache_line)
    asm volatile("" : : "r"(bytes[at]));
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

} // namespace weft
