// Code that is compiled with -fsanitize=thread calls these at each access. They stand in for the
// sanitizer's runtime, and charge the access to the running core, if there is one.

#include "caches.h"
#include "cores.h"
#include "processor.h"

#include <cstdint>
#include <cstring>

using namespace simulation;

#define SITE __builtin_return_address(0)
#define CHARGE(call) (running != nullptr ? (call) : void())

void weft::cpu_relax() noexcept { CHARGE(simulation::pause()); }

void weft::prefetch_for_write(const void *address) noexcept {
  CHARGE(simulation::prefetch_for_write(address));
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define PLAIN_ACCESSES(prefix, size)                                                               \
  void __tsan_##prefix##read##size(void *at) { CHARGE(load(at, size, SITE)); }                     \
  void __tsan_##prefix##write##size(void *at) { CHARGE(store(at, size, SITE)); }

#define UPDATE(bits, name, builtin)                                                                \
  std::uint##bits##_t __tsan_atomic##bits##_##name(std::uint##bits##_t *at,                        \
                                                   std::uint##bits##_t value, int /*order*/) {     \
    CHARGE(read_modify_write(at, SITE));                                                           \
    return builtin(at, value, __ATOMIC_SEQ_CST);                                                   \
  }

// On x86, only a sequentially consistent store costs more than a plain one.
#define ATOMIC_ACCESSES(bits)                                                                      \
  std::uint##bits##_t __tsan_atomic##bits##_load(std::uint##bits##_t *at, int /*order*/) {         \
    CHARGE(load(at, sizeof *at, SITE));                                                            \
    return __atomic_load_n(at, __ATOMIC_SEQ_CST);                                                  \
  }                                                                                                \
  void __tsan_atomic##bits##_store(std::uint##bits##_t *at, std::uint##bits##_t value,             \
                                   int order) {                                                    \
    CHARGE(order == __ATOMIC_SEQ_CST ? read_modify_write(at, SITE) : store(at, sizeof *at, SITE)); \
    __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                                 \
  }                                                                                                \
  std::uint##bits##_t __tsan_atomic##bits##_compare_exchange_val(                                  \
      std::uint##bits##_t *at, std::uint##bits##_t expected, std::uint##bits##_t value,            \
      int /*order*/, int /*failure_order*/) {                                                      \
    CHARGE(read_modify_write(at, SITE));                                                           \
    return __sync_val_compare_and_swap(at, expected, value);                                       \
  }                                                                                                \
  UPDATE(bits, exchange, __atomic_exchange_n)                                                      \
  UPDATE(bits, fetch_add, __atomic_fetch_add)                                                      \
  UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                                      \
  UPDATE(bits, fetch_and, __atomic_fetch_and)                                                      \
  UPDATE(bits, fetch_or, __atomic_fetch_or)                                                        \
  UPDATE(bits, fetch_xor, __atomic_fetch_xor)
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

PLAIN_ACCESSES(, 1)
PLAIN_ACCESSES(, 2)
PLAIN_ACCESSES(, 4)
PLAIN_ACCESSES(, 8)
PLAIN_ACCESSES(, 16)
PLAIN_ACCESSES(unaligned_, 2)
PLAIN_ACCESSES(unaligned_, 4)
PLAIN_ACCESSES(unaligned_, 8)
PLAIN_ACCESSES(unaligned_, 16)
ATOMIC_ACCESSES(8)
ATOMIC_ACCESSES(16)
ATOMIC_ACCESSES(32)
ATOMIC_ACCESSES(64)

void __tsan_vptr_read(void **at) { CHARGE(load(at, sizeof *at, SITE)); }
void __tsan_vptr_update(void **at, void * /*value*/) { CHARGE(store(at, sizeof *at, SITE)); }

void __tsan_atomic_thread_fence(int order) {
  if (order == __ATOMIC_SEQ_CST)
    CHARGE(fence());
  __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

void *__tsan_memmove(void *to, const void *from, std::size_t size) {
  CHARGE(load(from, size, SITE));
  CHARGE(store(to, size, SITE));
  return std::memmove(to, from, size);
}
[[gnu::alias("__tsan_memmove")]] void *__tsan_memcpy(void *to, const void *from, std::size_t size);

void *__tsan_memset(void *to, int value, std::size_t size) {
  CHARGE(store(to, size, SITE));
  return std::memset(to, value, size);
}

void __tsan_init() {}
void __tsan_atomic_signal_fence(int /*order*/) {}
void __tsan_acquire(void * /*address*/) {}
void __tsan_release(void * /*address*/) {}
}
