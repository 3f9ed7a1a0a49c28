#include "libc/shared_state.h"

#include "libc/program.h"
#include "libc/streams.h"
#include "stub_lists.h"

#include <cerrno>
#include <cstdarg>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <fcntl.h>

namespace weft::ranks {
namespace {

enum class Effect { replaces, directory, identity, signals, inherits };

struct Watched {
  char name[16];
  Effect effect;
};

#define WEFT_ENTRY(name, effect) {#name, Effect::effect},
constexpr Watched watched[] = {WEFT_WATCHED_FUNCTIONS(WEFT_ENTRY)};
void *originals[std::size(watched)];

bool has_neighbours() { return host && host->ranks > 1; }

void warn_once(const Watched &function, const char *consequence) {
  const unsigned bit = 1U << static_cast<int>(function.effect);
  if (!(host->warnings_given.fetch_or(bit) & bit))
    dprintf(STDERR_FILENO, "weft: warning: rank %d: %s: %s\n", seat.world_rank, function.name,
            consequence);
}

void report(const Watched &function) {
  switch (function.effect) {
  case Effect::replaces:
    refuse("rank %d: %s would replace all %d ranks of its process; fork first, or run with -t 1",
           seat.world_rank, function.name, host->ranks);
  case Effect::directory:
    if (!seat.has_own_directory)
      warn_once(function, "other ranks may see the new directory, because the system forbids "
                          "unshare or WEFT_LEND is set");
    return;
  case Effect::inherits:
    return;
  case Effect::identity:
    return warn_once(function, "the ranks of a process have one user, group and session");
  case Effect::signals:
    return warn_once(function, "a signal that is sent to the process may not reach this rank");
  }
}

// A process never waits for its own record locks, but the locks of open files exclude each other.
int control(decltype(&fcntl) original, int descriptor, int command, void *argument) {
  descriptor = real_descriptor(descriptor);
  if (!has_neighbours() || !argument ||
      (command != F_GETLK && command != F_SETLK && command != F_SETLKW))
    return original(descriptor, command, argument);
  auto &given = *static_cast<struct flock *>(argument);
  struct flock lock = given;
  lock.l_pid = 0;
  const int result = original(descriptor, command - F_GETLK + F_OFD_GETLK, &lock);
  if (command == F_GETLK)
    given = lock;
  return result;
}

// libomp stops if it finds the mark of another copy, which is named after the process.
template <class Call> int with_own_name(const char *name, Call call) {
  constexpr char mark[] = "/__KMP_REGISTERED_LIB_";
  char own[100];
  if (std::strncmp(name, mark, sizeof mark - 1) != 0)
    return call(name);
  std::snprintf(own, sizeof own, "%s_%d", name, seat.index);
  return call(own);
}

} // namespace

// A child of vfork may not enter the loader.
void join_shared_state() {
  for (std::size_t number = 0; number < std::size(watched); ++number)
    originals[number] = dlsym(RTLD_NEXT, watched[number].name);
}

void *notice_call(int number) {
  // fork's handlers give the child the rank's standard descriptors.
  if (watched[number].effect == Effect::inherits && host && host->has_redirections)
    return reinterpret_cast<void *>(fork);
  if (has_neighbours() && is_in_job_process())
    report(watched[number]);
  return originals[number] ? originals[number] : dlsym(RTLD_NEXT, watched[number].name);
}

} // namespace weft::ranks

using namespace weft::ranks;

extern "C" int shm_open(const char *, int, mode_t), shm_unlink(const char *);

WEFT_EXPORT int fcntl(int descriptor, int command, ...) {
  va_list rest;
  va_start(rest, command);
  void *argument = va_arg(rest, void *);
  va_end(rest);
  return control(WEFT_HIDDEN(fcntl), descriptor, command, argument);
}

WEFT_EXPORT int lockf(int descriptor, int command, off_t length) {
  if (!has_neighbours() || command < F_ULOCK || command > F_TEST)
    return WEFT_HIDDEN(lockf)(descriptor, command, length);
  struct flock lock = {command == F_ULOCK ? short{F_UNLCK} : short{F_WRLCK}, SEEK_CUR, 0, length,
                       0};
  if (command != F_TEST)
    return fcntl(descriptor, command == F_LOCK ? F_SETLKW : F_SETLK, &lock);
  if (fcntl(descriptor, F_GETLK, &lock) < 0)
    return -1;
  if (lock.l_type == F_UNLCK)
    return 0;
  errno = EACCES;
  return -1;
}

WEFT_EXPORT int fcntl64(int, int, ...) __attribute__((alias("fcntl")));
WEFT_EXPORT int lockf64(int, int, off64_t) __attribute__((alias("lockf")));

WEFT_EXPORT int shm_open(const char *name, int flags, mode_t mode) {
  return with_own_name(name,
                       [=](const char *own) { return WEFT_HIDDEN(shm_open)(own, flags, mode); });
}

WEFT_EXPORT int shm_unlink(const char *name) {
  return with_own_name(name, [](const char *own) { return WEFT_HIDDEN(shm_unlink)(own); });
}
