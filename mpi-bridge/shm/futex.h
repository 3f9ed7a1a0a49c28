// Sleeping on a word of memory, which other processes may map too.
#pragma once

#include "base/clock.h"
#include "base/process.h"

#include <atomic>
#include <climits>
#include <linux/futex.h>
#include <optional>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft {

using FutexWord = std::atomic<std::uint32_t>;

// The kernel finds a private word sooner, and a job of one process shares none.
inline int futex_scope() { return process.size == 1 ? FUTEX_PRIVATE_FLAG : 0; }

// Returns at once unless the word holds `value`.
inline void futex_wait(FutexWord &word, std::uint32_t value, std::optional<Nanoseconds> limit) {
  const timespec timeout{limit.value_or(0) / second, limit.value_or(0) % second};
  syscall(SYS_futex, &word, FUTEX_WAIT | futex_scope(), value, limit ? &timeout : nullptr);
}

inline void futex_wake_all(FutexWord &word) {
  syscall(SYS_futex, &word, FUTEX_WAKE | futex_scope(), INT_MAX);
}

} // namespace weft
