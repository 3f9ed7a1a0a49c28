#include "kmp_processor.h"

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

namespace {

// Linux has allowed the instruction since 5.9.
constexpr unsigned long hwcap2_fsgsbase = 1 << 1; // which older headers lack
const bool has_wrfsbase = getauxval(AT_HWCAP2) & hwcap2_fsgsbase;

// Calls r14(r15), and ends backtraces.
[[gnu::naked]] void first_frame() {
  asm(".cfi_undefined %rip\n"
      "mov %r15, %rdi\n"
      "call *%r14");
}

template <class A, class B>
void bare_system_call(long number, A first, B second, long third = 0,
                      const void *fourth = nullptr) {
  asm volatile("mov %4, %%r10; syscall"
               : "+a"(number)
               : "D"(first), "S"(second), "d"(third), "r"(fourth)
               : "rcx", "r10", "r11", "memory");
}

} // namespace

// swapcontext makes a system call for the signal mask, which costs more than a
// small task does.
[[gnu::naked, gnu::noinline]] void __kmp_switch_registers(kmp_registers *,
                                                          kmp_registers *) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
      "mov %rsp, (%rdi)\n"
      "mov (%rsi), %rsp\n"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
      "ret");
}

void kmp_registers::prepare(const kmp_stack &stack, void (*entry)(void *),
                            void *argument) {
  // What __kmp_switch_registers pops.
  void **frame = reinterpret_cast<void **>(stack.bottom + stack.size) - 9;
  std::fill_n(frame, 9, nullptr);
  frame[0] = argument;
  frame[1] = reinterpret_cast<void *>(entry);
  frame[6] = reinterpret_cast<void *>(first_frame);
  saved = static_cast<void *>(frame);
}

void __kmp_set_thread_pointer(void *pointer) {
  if (has_wrfsbase)
    asm volatile("wrfsbase %0" : : "r"(pointer) : "memory");
  else
    bare_system_call(SYS_arch_prctl, long{ARCH_SET_FS}, pointer);
}

void __kmp_bare_futex(std::atomic<unsigned> *word, int operation,
                      unsigned value, const timespec *limit) {
  bare_system_call(SYS_futex, word, long{operation}, value, limit);
}

#else

void __kmp_switch_registers(kmp_registers *from, kmp_registers *to) {
  swapcontext(&from->saved, &to->saved);
}

void kmp_registers::prepare(const kmp_stack &stack, void (*entry)(void *),
                            void *argument) {
  getcontext(&saved);
  saved.uc_stack.ss_sp = stack.bottom;
  saved.uc_stack.ss_size = stack.size;
  saved.uc_link = nullptr;
  // makecontext passes only ints.
  using half = unsigned;
  void (*start)(half, half, half, half) = [](half a, half b, half c, half d) {
    reinterpret_cast<void (*)(void *)>(uint64_t{a} << 32 | b)(
        reinterpret_cast<void *>(uint64_t{c} << 32 | d));
  };
  uint64_t code = reinterpret_cast<uintptr_t>(entry);
  uint64_t data = reinterpret_cast<uintptr_t>(argument);
  makecontext(&saved, reinterpret_cast<void (*)()>(start), 4, half(code >> 32),
              half(code), half(data >> 32), half(data));
}

void __kmp_set_thread_pointer(void *) { abort(); }

void __kmp_bare_futex(std::atomic<unsigned> *, int, unsigned,
                      const timespec *) {
  abort();
}

#endif
