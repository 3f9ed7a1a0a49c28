// How a thread gives way while it waits: how long it spins, and when it yields its core.
#pragma once

#include "base/compiler.h"

namespace weft {

inline constexpr unsigned shortest_spin = 4;
inline constexpr unsigned longest_spin = 2048;

// Idle turns before a waiting thread yields. It follows what the yields find, since a count of
// threads and cores would miss other processes, binding and CPU quotas.
inline WEFT_THREAD_LOCAL unsigned spin_limit = longest_spin;

// Whether other threads have lately been waiting for the caller's core.
WEFT_INLINE bool core_is_crowded() { return spin_limit < longest_spin / 4; }

// Yields, and adapts spin_limit to whether another thread took the core.
void yield_core();

// For short waits on another thread that needs no help, such as one that holds a lock.
class Backoff {
public:
  void pause() {
    if (++turns_ < spin_limit / 4)
      cpu_relax();
    else
      yield_core();
  }

private:
  unsigned turns_ = 0;
};

} // namespace weft
