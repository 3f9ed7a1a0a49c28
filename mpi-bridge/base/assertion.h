// Checks of Weft's own invariants, and places where a test can hold a thread to force a race. Both
// exist only in the checked build. A user's mistake is never an assertion, but an Error.
#pragma once

#ifdef WEFT_CHECKED

#include <cstdio>
#include <cstdlib>

// A test defines this, and blocks in it when `name` is the place that it wants.
extern "C" [[gnu::weak, gnu::visibility("default")]] void weft_pause_point(const char *name);

namespace weft {

[[noreturn, gnu::cold]] inline void fail_assertion(const char *condition, const char *file,
                                                   int line) {
  std::fprintf(stderr, "weft: %s:%d: the assertion `%s` has failed\n", file, line, condition);
  std::abort();
}

} // namespace weft

#define WEFT_ASSERT(condition)                                                                     \
  ((condition) ? void() : ::weft::fail_assertion(#condition, __FILE__, __LINE__))
#define WEFT_PAUSE_POINT(name) (weft_pause_point != nullptr ? weft_pause_point(name) : void())

#else

#define WEFT_ASSERT(condition) static_cast<void>(sizeof(!(condition)))
#define WEFT_PAUSE_POINT(name) void()

#endif
