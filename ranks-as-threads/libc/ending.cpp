#include "libc/ending.h"

#include "libc/program.h"
#include "libc/signals.h"
#include "loader/launch.h"

#include <cstdio>
#include <cstdlib>
#include <pthread.h>

using Main = int(int, char **, char **);
extern "C" int __libc_start_main(Main *, int, char **, void (*)(), void (*)(), void (*)(), void *);

namespace weft::ranks {
namespace {

Main *program_main;
int quick_status;

// Returns in an ordinary process.
void end_rank(int status) {
  if (!is_in_job_process())
    return;
  cancel_timer();
  attached_host().end(program, status);
}

void after_exit_handlers(int status, void *) {
  if (is_in_job_process())
    fcloseall(); // what exit does next; unlike fflush, it waits for no other thread
  end_rank(status);
}

// A process whose main thread calls pthread_exit ends with its last thread.
void outlive_threads(void *) {
  if (!host)
    return;
  while (!attached_host().is_last_thread(program))
    usleep(2000);
  std::exit(0);
}

int run_main(int count, char **arguments, char **environment) {
  int status;
  pthread_cleanup_push(outlive_threads, nullptr);
  status = program_main(count, arguments, environment);
  pthread_cleanup_pop(0);
  return status;
}

} // namespace

void watch_exit() {
  on_exit(after_exit_handlers, nullptr);
  at_quick_exit([] { end_rank(quick_status); });
}

} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT int __libc_start_main(Main *main, int count, char **arguments, void (*init)(),
                                  void (*fini)(), void (*loader_fini)(), void *stack_end) {
  program_main = main;
  show_program_to_debugger();
  return WEFT_HIDDEN(__libc_start_main)(run_main, count, arguments, init, fini, loader_fini,
                                        stack_end);
}

WEFT_EXPORT void _exit(int status) {
  end_rank(status);
  syscall(SYS_exit_group, status);
  __builtin_unreachable();
}

WEFT_EXPORT void _Exit(int status) noexcept { _exit(status); }

WEFT_EXPORT void quick_exit(int status) noexcept {
  quick_status = status;
  WEFT_HIDDEN(quick_exit)(status);
  __builtin_unreachable();
}
