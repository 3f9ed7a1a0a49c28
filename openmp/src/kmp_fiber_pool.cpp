// The idle task fibers. Each thread keeps a few, and all share the rest, so
// that fibers which one thread no longer needs never keep another from its own.

#include "kmp_task_fiber.h"

#include <cstdio>
#include <pthread.h>
#include <utility>

namespace {

// Each takes two of the 65,530 mappings that Linux allows a process by default.
constexpr int most_busy_fibers = 16384;
constexpr int most_idle_per_thread = 4;
constexpr int most_idle_shared = 1024;

// Beyond OMP_STACKSIZE, for the frames of the library that a task blocks in.
constexpr size_t library_stack_size = size_t{256} << 10;

std::atomic<int> fiber_count;

pthread_mutex_t shared_lock = PTHREAD_MUTEX_INITIALIZER;
kmp_task_fiber *shared;
int shared_count;

void warn_of_shortage(int count) {
  static std::atomic<bool> warned;
  if (!warned.exchange(true))
    fprintf(stderr,
            "OMP: Warning: no stack for another task while %d are blocked or "
            "in reserve; a task that they wait for may never start.\n"
            "OMP: Hint: detach tasks instead of blocking in them, or lower "
            "OMP_STACKSIZE if address space is limited.\n",
            count);
}

kmp_task_fiber *create() {
  auto *fiber =
      static_cast<kmp_task_fiber *>(__kmp_allocate(sizeof(kmp_task_fiber)));
  int count = fiber_count++;
  if (count < most_busy_fibers + most_idle_per_thread * TCR_4(__kmp_all_nth) &&
      fiber->create(__kmp_stksize + library_stack_size)) {
    fiber->turns_missed = count; // spreads the idle turns over the rounds
    return fiber;
  }
  --fiber_count;
  __kmp_free(fiber);
  warn_of_shortage(count);
  return nullptr;
}

void destroy(kmp_task_fiber *fiber) {
  fiber->destroy();
  __kmp_free(fiber);
  --fiber_count;
}

kmp_task_fiber *take_shared() {
  pthread_mutex_lock(&shared_lock);
  kmp_task_fiber *fiber = shared;
  if (fiber) {
    shared = fiber->next;
    --shared_count;
  }
  pthread_mutex_unlock(&shared_lock);
  return fiber;
}

void share_or_destroy(kmp_task_fiber *fiber) {
  pthread_mutex_lock(&shared_lock);
  bool has_room = shared_count < most_idle_shared;
  if (has_room) {
    fiber->next = std::exchange(shared, fiber);
    ++shared_count;
  }
  pthread_mutex_unlock(&shared_lock);
  if (!has_room)
    destroy(fiber);
}

void prepare_thread(kmp_hooks_thread &hooks) {
  if (std::exchange(hooks.uses_fibers, true))
    return;
  // In the lower modes libomp tells threads apart by their stack pointers.
  if (__kmp_gtid_mode < 2) {
    __kmp_adjust_gtid_mode = FALSE;
    __kmp_gtid_mode = 2;
  }
  __kmp_stack_report_overflows();
}

} // namespace

bool __kmp_task_fiber_reserve(kmp_info_t *thread) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  if (hooks.idle_fibers)
    return true;
  prepare_thread(hooks);
  kmp_task_fiber *fiber = take_shared();
  if (!fiber)
    fiber = create();
  if (!fiber)
    return false;
  __kmp_task_fiber_bind(thread, fiber);
  __kmp_task_fiber_release(thread, fiber);
  return true;
}

kmp_task_fiber *__kmp_task_fiber_take(kmp_info_t *thread) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  --hooks.idle_fiber_count;
  return std::exchange(hooks.idle_fibers, hooks.idle_fibers->next);
}

void __kmp_task_fiber_release(kmp_info_t *thread, kmp_task_fiber *fiber) {
  kmp_hooks_thread &hooks = thread->th.th_hooks;
  if (hooks.idle_fiber_count >= most_idle_per_thread)
    return share_or_destroy(fiber);
  fiber->next = std::exchange(hooks.idle_fibers, fiber);
  ++hooks.idle_fiber_count;
}

void __kmp_task_fiber_free_idle(kmp_info_t *thread) {
  while (thread->th.th_hooks.idle_fibers)
    destroy(__kmp_task_fiber_take(thread));
}
