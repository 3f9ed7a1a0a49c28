// Waits for the operations that a rank's threads have issued on a window.
#pragma once

#include "rma/window.h"

namespace weft::rma {

enum class Completion : std::uint8_t { AtOrigin, AtTarget };

// Completes the operations on the targets in one process, but for those in the queue `except`.
void complete_queues(Window &window, int process, Completion where,
                     const OperationQueue *except = nullptr);
void complete_all_operations(Window &window, Completion where);

// The caller's queue, in which the end of an epoch on the target now comes after all of its data.
OperationQueue &queue_behind_data(Window &window, const Target &target);

// Throws MPI_ERR_RMA_RANGE if a completed operation has missed a dynamic window in another process.
// It comes last in a synchronisation, so that the call has its whole effect even then.
[[gnu::noinline]] void report_range_errors_of_queues(Window &window);
WEFT_INLINE void report_range_errors(Window &window) {
  if (window.flavor == MPI_WIN_FLAVOR_DYNAMIC) [[unlikely]]
    report_range_errors_of_queues(window);
}

// Orders the rank's own loads and stores, and so its operations on mapped targets.
WEFT_INLINE void order_memory() {
#if defined(__x86_64__) && !defined(WEFT_THREAD_SANITIZER)
  // Orders all but streaming stores, which memcpy fences itself, and is much faster than mfence.
  asm volatile("lock orl $0, -64(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

WEFT_INLINE void complete_operations(Window &window, const Target &target, Completion where) {
  if (!target.is_mapped)
    complete_queues(window, target.process, where);
  else if (where == Completion::AtTarget)
    order_memory();
}

} // namespace weft::rma
