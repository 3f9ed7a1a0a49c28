#include "kmp_stack.h"

#include <algorithm>
#include <csignal>
#include <cstdint>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

// Null without ThreadSanitizer, which leaves a program little address space.
extern "C" [[gnu::weak]] void __tsan_init();

__thread const kmp_stack *__kmp_current_stack;

namespace {

constexpr size_t largest_page = size_t{64} << 10;
// The gap that Linux keeps below the stack of a process.
constexpr size_t smallest_guard = size_t{1} << 20;
constexpr size_t largest_guard = size_t{1} << 30;
// The guards of 16,384 stacks then take an eighth of the address space.
constexpr size_t guards_in_address_space = size_t{8} * 16384;

// Other handlers run on it too, and some print a backtrace.
constexpr size_t signal_stack_size = size_t{1} << 20;

struct sigaction previous_action;
pthread_key_t signal_stack_key;
__thread kmp_stack signal_stack;

size_t round_up(size_t size) {
  return (size + largest_page - 1) / largest_page * largest_page;
}

size_t address_space() {
  // Linux places libraries near the top.
  size_t top = reinterpret_cast<uintptr_t>(&previous_action);
  rlimit limit;
  getrlimit(RLIMIT_AS, &limit);
  return std::min<size_t>(top, limit.rlim_cur);
}

bool is_in_guard(const kmp_stack *stack, const char *address) {
  return stack && address < stack->bottom &&
         address >= stack->bottom - stack->guard_size;
}

void on_fault(int signal, siginfo_t *info, void *context) {
  static const char message[] =
      "OMP: Error: a task has overflowed its stack.\n"
      "OMP: Hint: raise OMP_STACKSIZE, which is the size of each task's "
      "stack.\n";
  bool is_from_kernel = info->si_code > 0;
  if (is_from_kernel &&
      is_in_guard(__kmp_current_stack, static_cast<char *>(info->si_addr))) {
    [[maybe_unused]] ssize_t written =
        write(STDERR_FILENO, message, sizeof message - 1);
  }
  bool has_handler = previous_action.sa_handler != SIG_DFL &&
                     previous_action.sa_handler != SIG_IGN;
  if (!has_handler || (previous_action.sa_flags & SA_RESETHAND)) {
    // A fault happens again when this handler returns.
    sigaction(signal, &previous_action, nullptr);
    if (!is_from_kernel)
      raise(signal);
  } else if (previous_action.sa_flags & SA_SIGINFO) {
    previous_action.sa_sigaction(signal, info, context);
  } else {
    previous_action.sa_handler(signal);
  }
}

void free_signal_stack(void *) {
  stack_t off = {};
  off.ss_flags = SS_DISABLE;
  sigaltstack(&off, nullptr);
  signal_stack.unmap();
}

void install_handler() {
  pthread_key_create(&signal_stack_key, free_signal_stack);
  sigaction(SIGSEGV, nullptr, &previous_action);
  struct sigaction action = previous_action;
  action.sa_sigaction = on_fault;
  action.sa_flags =
      (action.sa_flags & (SA_NODEFER | SA_RESTART)) | SA_SIGINFO | SA_ONSTACK;
  sigaction(SIGSEGV, &action, nullptr);
}

} // namespace

size_t __kmp_stack_guard_size() {
  if (__tsan_init)
    return 8 * smallest_guard;
  return std::clamp(round_up(address_space() / guards_in_address_space),
                    smallest_guard, largest_guard);
}

bool kmp_stack::map(size_t least_size) {
  size = round_up(least_size);
  guard_size = __kmp_stack_guard_size();
  void *mapping =
      mmap(nullptr, guard_size + size, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
  if (mapping == MAP_FAILED)
    return false;
  bottom = static_cast<char *>(mapping) + guard_size;
  if (mprotect(bottom, size, PROT_READ | PROT_WRITE) != 0) {
    unmap();
    return false;
  }
  // Most tasks touch a page or two.
  madvise(bottom, size, MADV_NOHUGEPAGE);
  return true;
}

void kmp_stack::unmap() { munmap(bottom - guard_size, guard_size + size); }

void __kmp_stack_report_overflows() {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, install_handler);
  stack_t current;
  sigaltstack(nullptr, &current);
  if (!(current.ss_flags & SS_DISABLE) || !signal_stack.map(signal_stack_size))
    return;
  stack_t own = {};
  own.ss_sp = signal_stack.bottom;
  own.ss_size = signal_stack.size;
  sigaltstack(&own, nullptr);
  pthread_setspecific(signal_stack_key, &signal_stack);
}
