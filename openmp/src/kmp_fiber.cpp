#include "kmp_fiber.h"

#include <algorithm>
#include <cstdint>
#include <utility>

// Null unless the program brings the runtime that defines them.
extern "C" {
[[gnu::weak]] void *__cxa_get_globals();
[[gnu::weak]] void __sanitizer_start_switch_fiber(void **, const void *,
                                                  size_t);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void *, const void **,
                                                   size_t *);
[[gnu::weak]] void *__tsan_get_current_fiber();
[[gnu::weak]] void *__tsan_create_fiber(unsigned);
[[gnu::weak]] void __tsan_destroy_fiber(void *);
[[gnu::weak]] void __tsan_switch_to_fiber(void *, unsigned);
}

#if defined(__x86_64__)

// swapcontext makes a system call for the signal mask, which costs more than a
// small task does.
[[gnu::naked, gnu::noinline]] static void switch_registers(void **, void **) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi)\n"
      "mov (%rsi), %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
      "ret");
}

// Calls r14(r15), and ends backtraces.
[[gnu::naked]] static void first_frame() {
  asm(".cfi_undefined %rip\n"
      "mov %r15, %rdi\n"
      "call *%r14");
}

void kmp_fiber::prepare_registers() {
  // What switch_registers pops.
  void **frame = reinterpret_cast<void **>(stack.bottom + stack.size) - 9;
  std::fill_n(frame, 9, nullptr);
  frame[0] = this;
  frame[1] = reinterpret_cast<void *>(start);
  frame[6] = reinterpret_cast<void *>(first_frame);
  own = static_cast<void *>(frame);
}

#else

static void switch_registers(ucontext_t *from, ucontext_t *to) {
  swapcontext(from, to);
}

void kmp_fiber::prepare_registers() {
  getcontext(&own);
  own.uc_stack.ss_sp = stack.bottom;
  own.uc_stack.ss_size = stack.size;
  own.uc_link = nullptr;
  // makecontext passes only ints.
  void (*entry)(unsigned, unsigned) = [](unsigned high, unsigned low) {
    start(reinterpret_cast<kmp_fiber *>(uint64_t{high} << 32 | low));
  };
  uint64_t address = reinterpret_cast<uintptr_t>(this);
  makecontext(&own, reinterpret_cast<void (*)()>(entry), 2,
              static_cast<unsigned>(address >> 32),
              static_cast<unsigned>(address));
}

#endif

bool kmp_fiber::create(size_t size) {
  tsan_fiber = nullptr;
  return stack.map(size);
}

void kmp_fiber::restart(body_t new_body, void *new_argument) {
  if (tsan_fiber)
    __tsan_destroy_fiber(tsan_fiber);
  body = new_body;
  argument = new_argument;
  exceptions = {};
  tsan_fiber = __tsan_create_fiber ? __tsan_create_fiber(0) : nullptr;
  prepare_registers();
}

void kmp_fiber::destroy() {
  if (tsan_fiber)
    __tsan_destroy_fiber(tsan_fiber);
  stack.unmap();
}

void kmp_fiber::start(kmp_fiber *fiber) {
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(nullptr, &fiber->resumer_stack,
                                    &fiber->resumer_stack_size);
  fiber->body(fiber->argument);
}

// A task may block in a catch clause, or while its stack is unwound.
void kmp_fiber::swap_exceptions() {
  if (__cxa_get_globals)
    std::swap(exceptions, *static_cast<exceptions_t *>(__cxa_get_globals()));
}

void kmp_fiber::resume() {
  void *fake_stack = nullptr;
  swap_exceptions();
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack, stack.bottom, stack.size);
  if (tsan_fiber) {
    tsan_resumer = __tsan_get_current_fiber();
    __tsan_switch_to_fiber(tsan_fiber, 0);
  }
  const kmp_stack *outer = std::exchange(__kmp_current_stack, &stack);
  switch_registers(&resumer, &own);
  __kmp_current_stack = outer;
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(fake_stack, nullptr, nullptr);
  swap_exceptions();
}

void kmp_fiber::suspend() {
  void *fake_stack = nullptr;
  if (__sanitizer_start_switch_fiber)
    __sanitizer_start_switch_fiber(&fake_stack, resumer_stack,
                                   resumer_stack_size);
  if (tsan_fiber)
    __tsan_switch_to_fiber(tsan_resumer, 0);
  switch_registers(&own, &resumer);
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(fake_stack, &resumer_stack,
                                    &resumer_stack_size);
}
