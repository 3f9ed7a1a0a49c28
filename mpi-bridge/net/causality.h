// Tells ThreadSanitizer of an order that runs through another process, where it cannot see it.
// A one-sided target is served, and an epoch granted, after the frames that were sent; and it is
// served before those that arrive later.
#pragma once

#include "base/compiler.h"

#ifdef WEFT_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace weft {

struct Cause {
#ifdef WEFT_THREAD_SANITIZER
  void has_happened() { __tsan_release(this); }
  void takes_effect() { __tsan_acquire(this); }
#else
  void has_happened() {}
  void takes_effect() {}
#endif
};

inline constinit Cause frame_sent;
inline constinit Cause target_served;

} // namespace weft
