// A user's mistake is thrown as an Error. The entry point catches it, adds the rank and the name of
// the call, and hands it to the error handler of the communicator or window.
#pragma once

#include "base/compiler.h"

#include <exception>
#include <string>
#include <utility>

namespace weft {

class Error : public std::exception {
public:
  // `code` is an MPI error class, or a code that MPICH or a user's callback returned.
  Error(int code, std::string text) : code_(code), text_(std::move(text)) {}

  int code() const { return code_; }
  const char *what() const noexcept override { return text_.c_str(); }

  // The handle whose error handler applies, if it is not the call's own; else 0.
  int scope = 0;

private:
  int code_;
  std::string text_;
};

WEFT_PRINTF(1) std::string format(const char *pattern, ...);

// Throws an Error. Name the value, what is allowed and, where it helps, what to do.
[[noreturn]] WEFT_COLD WEFT_PRINTF(2) void fail(int code, const char *pattern, ...);

// Writes "weft: " and the message to standard error.
void print_message(const std::string &message);

// Prints the message, then ends the whole job.
[[noreturn]] WEFT_COLD WEFT_PRINTF(1) void fatal(const char *pattern, ...);

WEFT_COLD WEFT_PRINTF(1) void warn(const char *pattern, ...);

// The exception being handled, as an Error. Passes on what is not Weft's, such as a cancellation.
WEFT_COLD Error current_error();

// MPICH's text for an error code.
std::string error_text(int code);

[[noreturn]] WEFT_COLD void fail_as_mpich(int code);

// Throws what a call into MPICH returned, unless it succeeded.
WEFT_INLINE void check(int code) {
  if (code != 0) [[unlikely]]
    fail_as_mpich(code);
}

[[noreturn]] WEFT_COLD void fail_null(const char *name);

// An argument that must not be a null pointer.
template <class T> WEFT_INLINE T &required(T *pointer, const char *name) {
  if (pointer == nullptr) [[unlikely]]
    fail_null(name);
  return *pointer;
}

} // namespace weft
