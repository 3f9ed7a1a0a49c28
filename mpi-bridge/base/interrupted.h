// What a signal handler can tell of the code that it has interrupted.
#pragma once

#include <cstdint>
#include <ucontext.h>

namespace weft {

struct Interrupted {
  std::uintptr_t address = 0;
  std::size_t state = 0; // a digest of its other registers, and of its stack frame
  bool has_left_kernel = false;
  bool has_paused = false; // or fenced
};

// All zero, but on x86-64.
Interrupted interrupted_code(const ucontext_t &context);

} // namespace weft
