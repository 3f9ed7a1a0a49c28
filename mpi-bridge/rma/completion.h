// Waits for the operations that a rank has issued on a window.
#pragma once

#include "rma/window.h"

namespace weft::rma {

enum class Completion : std::uint8_t { AtOrigin, AtTarget };

void complete_operations(Window &window, const Target &target, Completion where);
void complete_all_operations(Window &window, Completion where);

// Throws MPI_ERR_RMA_RANGE if a completed operation has missed a dynamic window in another process.
// It comes last in a synchronisation, so that the call has its whole effect even then.
void report_misses(Window &window);

// Orders the rank's own loads and stores, and so its operations on mapped targets.
WEFT_INLINE void order_memory() { std::atomic_thread_fence(std::memory_order_seq_cst); }

} // namespace weft::rma
