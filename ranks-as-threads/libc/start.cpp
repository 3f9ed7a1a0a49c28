// How a program becomes a rank.

#include "libc/ending.h"
#include "libc/inspection.h"
#include "libc/program.h"
#include "libc/shared_state.h"
#include "libc/signals.h"
#include "libc/streams.h"
#include "libc/threads.h"
#include "loader/launch.h"
#include "loader/thread_pointer.h"
#include "mpi/calls.h"

#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <utility>

namespace weft::ranks {

constinit Program program{};
constinit Seat seat{};
constinit Host *host = nullptr;

namespace {

Origin origin;
pid_t job_process;
void *way_back[5]; // AddressSanitizer would object to the C library's jump between stacks

// The program's malloc may not be ready.
template <class T> T *allocate(std::size_t count) {
  void *memory =
      mmap(nullptr, count * sizeof(T), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED)
    refuse("out of memory");
  return static_cast<T *>(memory);
}

// With room for `more` strings.
char **copy_strings(char *const *strings, std::size_t more = 0) {
  std::size_t count = 0, bytes = 0;
  for (; strings[count]; ++count)
    bytes += std::strlen(strings[count]) + 1;
  char **copy = allocate<char *>(count + more + 2 + bytes / sizeof(char *));
  char *text = reinterpret_cast<char *>(copy + count + more + 1);
  for (std::size_t index = 0; index < count; ++index)
    text = stpcpy(copy[index] = text, strings[index]) + 1;
  return copy;
}

template <class... Values> char *formatted(const char *format, Values... values) {
  const std::size_t size = std::snprintf(nullptr, 0, format, values...) + 1;
  char *text = allocate<char>(size);
  std::snprintf(text, size, format, values...);
  return text;
}

// Puts "NAME=VALUE" in the place of that variable, or at the end.
void assign(char **environment, char *assignment) {
  const std::size_t name = std::strcspn(assignment, "=") + 1;
  while (*environment && std::strncmp(*environment, assignment, name) != 0)
    ++environment;
  *environment = assignment;
}

const char *variable_or(const char *name, const char *otherwise) {
  const char *value = std::getenv(name);
  return value && *value ? value : otherwise;
}

// The other ranks begin as this one did, whatever it does until it needs them.
void remember_origin(char **arguments, char **environment) {
  origin.arguments = copy_strings(arguments);
  origin.environment = copy_strings(environment, 1);
  // libmpifort and HDF5 bring a UCX of their own into each rank. Its memory hooks would move the
  // program break, which is the first rank's alone.
  assign(origin.environment, formatted("UCX_MEM_EVENTS=%s", "no"));
  while (*environment)
    ++environment;
  while (!*environment) // the loader may have removed variables
    ++environment;
  origin.auxiliary = reinterpret_cast<Elf64_auxv_t *>(environment);
  origin.directory = getcwd(allocate<char>(PATH_MAX), PATH_MAX);
}

char **host_environment(const char *libraries) {
  char **environment = copy_strings(environ, 8);
  assign(environment, formatted("LD_PRELOAD=%s", ""));
  const char *users = variable_or("LD_LIBRARY_PATH", "");
  assign(environment, formatted("LD_LIBRARY_PATH=%s%s%s", libraries, *users ? ":" : "", users));
  // A preloaded program's own OpenMP runtime has the variable to itself.
  const char *threads = variable_or("OMP_NUM_THREADS", "1");
  assign(environment, is_preloaded ? formatted("OMP_NUM_THREADS=%s,%s",
                                               variable_or("WEFT_THREADS", "1"), threads)
                                   : formatted("OMP_NUM_THREADS=%s", threads));
  // These caches learn of freed memory from the host's C library, which does not free a rank's.
  assign(environment, formatted("UCX_RCACHE_ENABLE=%s", "no"));
  assign(environment, formatted("UCX_MEM_EVENTS=%s", "no"));
  if (!std::getenv("FI_MR_CACHE_MONITOR"))
    assign(environment, formatted("FI_MR_CACHE_MONITOR=%s", "userfaultfd"));
  return environment;
}

// The host's program has no thread-local variables but padding, which now gets its size.
void pad_to_window(const Mapping &stub) {
  mprotect(stub.base, page_size, PROT_READ | PROT_WRITE);
  for (Elf64_Phdr &segment : stub.segments)
    if (segment.p_type == PT_TLS)
      segment.p_memsz = origin.window_offset - window_size;
}

[[noreturn]] void resume(const Seat &given) {
  seat = given;
  __builtin_longjmp(way_back, 1);
}

[[noreturn]] void launch_host() {
  const char *libraries = weft_library_directory();
  const Mapping stub(formatted("%s/../libexec/weft-host", libraries));
  describe_program(origin, stub);
  origin.thread_pointer = thread_pointer();
  origin.window_offset = static_cast<std::byte *>(origin.thread_pointer) - weft_thread_block.window;
  origin.debugger = &_r_debug;
  origin.resume = resume;
  pad_to_window(stub);
  launch({origin, 0, 1, &stub, origin.arguments, host_environment(libraries), nullptr});
}

// A rank's children are no ranks.
void stop_preloading() {
  char *list = std::getenv("LD_PRELOAD");
  if (char *own = list ? std::strstr(list, weft_library_path()) : nullptr) {
    const char *rest = own + std::strlen(weft_library_path());
    own -= own != list;
    std::memmove(own, rest, std::strlen(rest) + 1);
    if (!*list)
      unsetenv("LD_PRELOAD");
  }
}

// Programs name their logs and choose their GPUs by the launcher's variables.
void renumber_launcher_variables() {
  static char texts[4][40];
  auto renumber = [text = +texts](const char *name, int factor, int addend) mutable {
    if (const char *value = std::getenv(name)) {
      std::snprintf(*text, sizeof *text, "%s=%ld", name,
                    std::strtol(value, nullptr, 10) * factor + addend);
      assign(environ, *text++);
    }
  };
  renumber("PMI_RANK", 0, seat.world_rank);
  renumber("PMI_SIZE", 0, seat.world_size);
  renumber("MPI_LOCALRANKID", host->ranks, seat.index);
  renumber("MPI_LOCALNRANKS", host->ranks, 0);
}

// The child has this thread alone, and none of the host's.
void leave_job() {
  host = nullptr;
  leave_streams();
  leave_signals();
  leave_threads();
}

void join() {
  job_process = getpid();
  program.rank = seat.rank;
  program.main_thread = gettid();
  program.find_frame = find_own_frame;
  host = seat.host;
  join_threads();
  join_streams();
  join_shared_state();
  renumber_launcher_variables();
  pthread_atfork(lock_output, unlock_output, leave_job);
}

// The loader was started as "ld.so PATH ARGUMENT...".
void start_as_copy(char **arguments) {
  const auto &first = *reinterpret_cast<const Origin *>(getauxval(at_origin));
  give_up_program_break();
  arguments[0] = copy_strings(first.arguments)[0];
  stop_preloading();
  join();
  join_debugger_list(first);
}

// The library is linked with -z initfirst, so this comes before all other constructors.
[[gnu::constructor]] void construct(int, char **arguments, char **environment) {
  weft_prepare(arguments, environment);
}

} // namespace

void start_ranks() {
  static Lock lock;
  const std::lock_guard guard(lock);
  if (seat.host)
    return;
  check_program();
  stop_preloading();
  remember_signal_actions();
  const KernelRegistration registration;
  if (__builtin_setjmp(way_back) == 0)
    launch_host();
  registration.restore();
  join();
  restore_signal_actions();
}

bool is_in_job_process() { return host && getpid() == job_process; }

} // namespace weft::ranks

using namespace weft::ranks;

alignas(page_size) constinit thread_local ThreadBlock weft_thread_block{
    {}, {nullptr, nullptr, &program, nullptr, false, false}};

void weft_prepare(char **arguments, char **environment) {
  static bool is_prepared = false;
  if (std::exchange(is_prepared, true))
    return;
  environ = environment;
  watch_exit();
  if (const auto *given = reinterpret_cast<const Seat *>(getauxval(at_seat))) {
    seat = *given;
    return start_as_copy(arguments);
  }
  remember_origin(arguments, environment);
  // Otherwise the first MPI call starts the ranks, and a program that makes none runs once.
  if (std::getenv("OMP_NUM_THREADS") && std::getenv("PMI_RANK") && refers_to_mpi())
    start_ranks();
}
