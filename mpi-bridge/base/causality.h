// Tells ThreadSanitizer of an order that runs through another process, where it cannot see it.
// Nothing is told in a job of one process, so there it checks the protocols in full.
#pragma once

#include "base/compiler.h"
#include "base/process.h"

#ifdef WEFT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace weft {

struct Cause {
#ifdef WEFT_THREAD_SANITIZER
  void has_happened() {
    if (process.size > 1)
      __tsan_release(this);
  }
  void takes_effect() { __tsan_acquire(this); }
#else
  void has_happened() {}
  void takes_effect() {}
#endif
};

// A call that tells another process something comes before what that process does in answer: a
// reply, a one-sided operation, a granted epoch.
inline constinit Cause told_other_process;
// Serving a one-sided operation comes before whatever its origin says later.
inline constinit Cause target_served;

// Any MPI call may be the one that lets an origin begin, or that learns of its end.
struct CallOrder {
  WEFT_INLINE CallOrder() { told_other_process.has_happened(); }
  WEFT_INLINE ~CallOrder() { target_served.takes_effect(); }
  CallOrder(const CallOrder &) = delete;
  CallOrder &operator=(const CallOrder &) = delete;
};

} // namespace weft
