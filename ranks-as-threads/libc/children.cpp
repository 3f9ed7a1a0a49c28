// A rank's child processes inherit its standard descriptors, and are its own to wait for.

#include "libc/program.h"
#include "libc/streams.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <spawn.h>
#include <sys/wait.h>

using namespace weft::ranks;

WEFT_EXPORT int posix_spawn(pid_t *child, const char *path,
                            const posix_spawn_file_actions_t *actions,
                            const posix_spawnattr_t *attributes, char *const arguments[],
                            char *const environment[]) {
  const InheritedStreams streams;
  return WEFT_HIDDEN(posix_spawn)(child, path, actions, attributes, arguments, environment);
}

WEFT_EXPORT int posix_spawnp(pid_t *child, const char *name,
                             const posix_spawn_file_actions_t *actions,
                             const posix_spawnattr_t *attributes, char *const arguments[],
                             char *const environment[]) {
  const InheritedStreams streams;
  return WEFT_HIDDEN(posix_spawnp)(child, name, actions, attributes, arguments, environment);
}

WEFT_EXPORT FILE *popen(const char *command, const char *mode) {
  const InheritedStreams streams;
  return WEFT_HIDDEN(popen)(command, mode);
}

// The C library's own would also make the whole process ignore SIGINT while it waits.
WEFT_EXPORT int system(const char *command) {
  if (!host || !command)
    return WEFT_HIDDEN(system)(command);
  const char *arguments[] = {"sh", "-c", command, nullptr};
  pid_t child;
  int status = W_EXITCODE(127, 0);
  if (posix_spawn(&child, "/bin/sh", nullptr, nullptr, const_cast<char **>(arguments), environ) ==
          0 &&
      TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
    return -1;
  return status;
}

// The children of a rank with one thread are those of that thread.
WEFT_EXPORT pid_t waitpid(pid_t child, int *status, int options) {
  const bool is_narrowed = child <= 0 && host && !program.has_threads;
  return WEFT_HIDDEN(waitpid)(child, status, options | (is_narrowed ? __WNOTHREAD : 0));
}

WEFT_EXPORT pid_t wait(int *status) { return waitpid(-1, status, 0); }
