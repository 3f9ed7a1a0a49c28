// What switching between stacks and between threads needs of the processor.

#ifndef KMP_PROCESSOR_H
#define KMP_PROCESSOR_H

#include "kmp_stack.h"

#include <atomic>
#include <ctime>

#if !defined(__x86_64__)
#include <ucontext.h>
#endif

#pragma GCC visibility push(hidden)

// Those of code that is not running.
struct kmp_registers {
  // The next switch to them calls `entry`, which must never return.
  void prepare(const kmp_stack &stack, void (*entry)(void *), void *argument);

#if defined(__x86_64__)
  void *saved; // the stack pointer; the rest is on the stack
#else
  ucontext_t saved;
#endif
};

void __kmp_switch_registers(kmp_registers *from, kmp_registers *to);

// Whether the two functions below exist. Neither touches thread-local storage,
// not even errno.
#if defined(__x86_64__)
constexpr bool __kmp_can_switch_threads = true;
#else
constexpr bool __kmp_can_switch_threads = false;
#endif

// Gives the calling kernel thread the thread-local storage of another.
void __kmp_set_thread_pointer(void *pointer);
void __kmp_bare_futex(std::atomic<unsigned> *word, int operation,
                      unsigned value, const timespec *limit);

#pragma GCC visibility pop

#endif
