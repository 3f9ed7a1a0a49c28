#include "linkage.h"

#include <cerrno>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

namespace weft::ranks {

void refuse(const char *format, ...) {
  char reason[2000], line[2100];
  va_list arguments;
  va_start(arguments, format);
  std::vsnprintf(reason, sizeof reason, format, arguments);
  va_end(arguments);
  const int length = std::snprintf(line, sizeof line, "weft: %s\n", reason);
  syscall(SYS_write, STDERR_FILENO, line, length);
  syscall(SYS_exit_group, 1);
  __builtin_unreachable();
}

void run(const char *path, char *const *arguments, char *const *environment) {
  // The timer of a program built with -pg would outlive its handler, and end the process.
  constexpr itimerval stopped{};
  syscall(SYS_setitimer, ITIMER_PROF, &stopped, nullptr);
  execve(path, arguments, environment);
  refuse("cannot run %s: %s", path, std::strerror(errno));
}

const char *file_name(const char *path) {
  const char *slash = std::strrchr(path, '/');
  return slash ? slash + 1 : path;
}

} // namespace weft::ranks
