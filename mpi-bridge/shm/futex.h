// Sleeping on a word of memory, which other processes may map too.
#pragma once

#include "base/clock.h"

#include <atomic>
#include <climits>
#include <linux/futex.h>
#include <optional>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft {

using FutexWord = std::atomic<std::uint32_t>;

// Returns at once unless the word holds `value`.
inline void futex_wait(FutexWord &word, std::uint32_t value, std::optional<Nanoseconds> limit) {
  const timespec timeout{limit.value_or(0) / second, limit.value_or(0) % second};
  syscall(SYS_futex, &word, FUTEX_WAIT, value, limit ? &timeout : nullptr);
}

inline void futex_wake_all(FutexWord &word) { syscall(SYS_futex, &word, FUTEX_WAKE, INT_MAX); }

} // namespace weft
