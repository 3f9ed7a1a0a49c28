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

// A nonzero multiple of four that differs for each live thread.
WEFT_INLINE std::uintptr_t thread_identity() {
  return reinterpret_cast<std::uintptr_t>(__builtin_thread_pointer());
}

// Reads a value from bytes of any alignment.
template <class T> WEFT_INLINE T load_as(const void *bytes) {
  T value;
  std::memcpy(&value, bytes, sizeof(T));
  return value;
}

} // namespace weft
