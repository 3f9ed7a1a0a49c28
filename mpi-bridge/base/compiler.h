// The few things that the hot paths need from the compiler and the processor.
#pragma once

#include "cache_line.h"

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <unistd.h>

#define WEFT_INLINE [[gnu::always_inline]] inline
#define WEFT_INLINE_LAMBDA __attribute__((always_inline))
#define WEFT_COLD [[gnu::cold, gnu::noinline]]
#define WEFT_PRINTF(format_index) [[gnu::format(printf, format_index, (format_index) + 1)]]
// One load relative to the thread pointer, without a call or a guard.
#define WEFT_THREAD_LOCAL __attribute__((tls_model("initial-exec"))) constinit thread_local

#if defined(__SANITIZE_THREAD__)
#define WEFT_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define WEFT_THREAD_SANITIZER
#endif
#endif

namespace weft {

inline constexpr std::size_t cache_line = WEFT_CACHE_LINE;

inline std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }

constexpr std::size_t round_up(std::size_t value, std::size_t unit) {
  return (value + unit - 1) / unit * unit;
}

WEFT_INLINE void cpu_relax() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb" ::: "memory");
#endif
}

// Asks for a cache line in the state that a store needs.
WEFT_INLINE void prefetch_for_write(const void *address) {
#if defined(__x86_64__)
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char *>(address)));
#else
  __builtin_prefetch(address, 1);
#endif
}

// Set for a thread whose thread pointer changes, as under --ranks-as-threads.
inline WEFT_THREAD_LOCAL std::uintptr_t kept_thread_identity = 0;

// A nonzero multiple of four that differs for each live thread.
WEFT_INLINE std::uintptr_t thread_identity() {
  const auto pointer = reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
  return kept_thread_identity != 0 ? kept_thread_identity : pointer;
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

// memcpy for more than a kibibyte. Up to the size of the second-level cache the C library uses
// `rep movsb`. On AMD's processors that is slower for lines in another core's cache, and up to
// thirty times slower if the destination lies a few bytes further into its page than the source.
[[gnu::noinline]] inline void copy_long(std::byte *to, const std::byte *from, std::size_t size) {
#if defined(__x86_64__)
  constexpr std::size_t largest_cache = std::size_t{1} << 20;
  if (size < largest_cache && __builtin_cpu_is("amd") && __builtin_cpu_supports("avx2"))
    return copy_with_vectors(to, from, size);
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
  } else if (size > 1024) {
    copy_long(to, from, size);
  } else if (size != 0) {
    std::memcpy(to, from, size);
  }
}

// Reads a value from bytes of any alignment.
template <class T> WEFT_INLINE T load_as(const void *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

} // namespace weft
