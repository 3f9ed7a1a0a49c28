// Standing in for functions of other libraries, and refusing to start.
//
// A function marked WEFT_REPLACES serves the whole process, because weftcc links this library
// before libweft and libc. One given to Image::rebind serves the program's own code only.

#pragma once

#include <cstdio>
#include <dlfcn.h>
#include <string>
#include <string_view>
#include <unistd.h>

#define WEFT_REPLACES extern "C" __attribute__((visibility("default")))

// The definition that ours hides. It is found on first use: other libraries' constructors may
// call us before ours have run.
#define WEFT_HIDDEN(function)                                                                      \
  ([] {                                                                                            \
    static void *const hidden = dlsym(RTLD_NEXT, #function);                                       \
    return reinterpret_cast<decltype(&::function)>(hidden);                                        \
  }())

namespace weft::ranks {

[[noreturn]] inline void refuse(const std::string &reason) {
  dprintf(STDERR_FILENO, "weft: --ranks-as-threads: %s\n", reason.c_str());
  _exit(1);
}

// Whether `code` lies in a shared library whose file name starts with `prefix`.
inline bool lies_in_library(const void *code, std::string_view prefix) {
  Dl_info info;
  if (!dladdr(code, &info) || !info.dli_fname)
    return false;
  std::string_view path = info.dli_fname;
  return path.substr(path.rfind('/') + 1).starts_with(prefix);
}

} // namespace weft::ranks
