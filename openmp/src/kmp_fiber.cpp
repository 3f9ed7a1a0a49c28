#include "kmp_fiber.h"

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
  own.prepare(stack, start, this);
}

void kmp_fiber::destroy() {
  if (tsan_fiber)
    __tsan_destroy_fiber(tsan_fiber);
  stack.unmap();
}

void kmp_fiber::start(void *self) {
  auto *fiber = static_cast<kmp_fiber *>(self);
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
  __kmp_switch_registers(&resumer, &own);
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
  __kmp_switch_registers(&own, &resumer);
  if (__sanitizer_finish_switch_fiber)
    __sanitizer_finish_switch_fiber(fake_stack, &resumer_stack,
                                    &resumer_stack_size);
}
