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
  // `code` is an MPI error class, or a code that the library or a user's callback returned.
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

// How the processes of the job are ended, once there are others.
class JobControl {
public:
  // Returns if this process has to end alone.
  virtual void end_job(int status) = 0;

protected:
  ~JobControl() = default;
};
void end_jobs_through(JobControl &control);

// The launcher drops what is still in a pipe when a job aborts.
void let_launcher_read_output();

// `listener` hears that the calling thread ends the job. It must be safe in a signal handler.
void on_failure(void (*listener)());
// Runs that function, before the reason for ending the job is printed.
void prepare_for_failure();

// Ends the whole job. The caller has said why.
[[noreturn]] WEFT_COLD void end_job(int status);

// Prints the message, then ends the whole job.
[[noreturn]] WEFT_COLD WEFT_PRINTF(1) void fatal(const char *pattern, ...);

WEFT_COLD WEFT_PRINTF(1) void warn(const char *pattern, ...);

// The exception being handled, as an Error. Passes on what is not Weft's, such as a cancellation.
WEFT_COLD Error current_error();

[[noreturn]] WEFT_COLD void fail_null(const char *name);

// An argument that must not be a null pointer.
template <class T> WEFT_INLINE T &required(T *pointer, const char *name) {
  if (pointer == nullptr) [[unlikely]]
    fail_null(name);
  return *pointer;
}

} // namespace weft
