#include "base/error.h"

#include <atomic>
#include <chrono>
#include <cstdarg>
#include <cstdio>
#include <cstdlib>
#include <mpi.h>
#include <new>
#include <stdexcept>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <thread>
#include <unistd.h>

namespace weft {
namespace {

constinit std::atomic<JobControl *> job_control = nullptr;
constinit std::atomic<void (*)()> failure_listener = nullptr;

std::string format_list(const char *pattern, va_list arguments) {
  va_list again;
  va_copy(again, arguments);
  std::string text(std::vsnprintf(nullptr, 0, pattern, again), '\0');
  va_end(again);
  std::vsnprintf(text.data(), text.size() + 1, pattern, arguments);
  return text;
}

bool has_unread_bytes(int pipe) {
  int unread = 0;
  struct stat file{};
  return fstat(pipe, &file) == 0 && S_ISFIFO(file.st_mode) && ioctl(pipe, FIONREAD, &unread) == 0 &&
         unread != 0;
}

} // namespace

void let_launcher_read_output() {
  for (int tries = 0; tries < 200; ++tries) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
    if (!has_unread_bytes(STDOUT_FILENO) && !has_unread_bytes(STDERR_FILENO))
      return;
  }
}

// One write, so that lines from several threads and processes do not mix.
void print_message(const std::string &message) {
  const std::string line = "weft: " + message + "\n";
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, line.data(), line.size());
}

#define WEFT_FORMAT_ARGUMENTS(text, pattern)                                                       \
  va_list arguments;                                                                               \
  va_start(arguments, pattern);                                                                    \
  std::string text = format_list(pattern, arguments);                                              \
  va_end(arguments)

std::string format(const char *pattern, ...) {
  WEFT_FORMAT_ARGUMENTS(text, pattern);
  return text;
}

void fail(int code, const char *pattern, ...) {
  WEFT_FORMAT_ARGUMENTS(text, pattern);
  throw Error(code, std::move(text));
}

void warn(const char *pattern, ...) {
  WEFT_FORMAT_ARGUMENTS(text, pattern);
  print_message("warning: " + text);
}

void fatal(const char *pattern, ...) {
  WEFT_FORMAT_ARGUMENTS(text, pattern);
  prepare_for_failure();
  print_message(text);
  end_job(EXIT_FAILURE);
}

void on_failure(void (*listener)()) { failure_listener = listener; }

void prepare_for_failure() {
  if (void (*listener)() = failure_listener)
    listener();
}

void end_jobs_through(JobControl &control) { job_control = &control; }

void end_job(int status) {
  static std::atomic_flag ending;
  while (ending.test_and_set())
    pause(); // another thread is ending the job
  std::fflush(stdout);
  let_launcher_read_output();
  if (JobControl *control = job_control)
    control->end_job(status);
  _exit(status);
}

Error current_error() {
  try {
    throw;
  } catch (const Error &error) {
    return error;
  } catch (const std::bad_alloc &) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  } catch (const std::length_error &) {
    return {MPI_ERR_NO_MEM, "out of memory"};
  }
}

void fail_null(const char *name) { fail(MPI_ERR_ARG, "%s is a null pointer", name); }

} // namespace weft
