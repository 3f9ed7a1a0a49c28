// Standing in for functions of other libraries, and refusing to start.

#pragma once

#include <atomic>
#include <dlfcn.h>

#define WEFT_EXPORT extern "C" __attribute__((visibility("default")))

// The definition that ours hides. It is found on first use: other libraries' constructors may
// call us before ours have run.
#define WEFT_HIDDEN(function)                                                                      \
  ([] {                                                                                            \
    static constinit std::atomic<void *> hidden = nullptr;                                         \
    if (!hidden.load(std::memory_order_relaxed))                                                   \
      hidden.store(dlsym(RTLD_NEXT, #function), std::memory_order_relaxed);                        \
    return reinterpret_cast<decltype(&::function)>(hidden.load(std::memory_order_relaxed));        \
  }())

namespace weft::ranks {

// Ends the process with a message.
[[noreturn, gnu::format(printf, 1, 2)]] void refuse(const char *format, ...);

// Runs another program in this process, or refuses.
[[noreturn]] void run(const char *path, char *const *arguments, char *const *environment);

// The part of a path after its last slash.
const char *file_name(const char *path);

} // namespace weft::ranks
