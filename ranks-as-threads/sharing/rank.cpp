#include "sharing/rank.h"

#include "linkage.h"
#include "sharing/launch.h"
#include "stubs/stubs.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <sys/auxv.h>
#include <unistd.h>

extern "C" void *MPI_UNWEIGHTED, *MPI_WEIGHTS_EMPTY, *MPI_T_PVAR_ALL_HANDLES;
// This library has a copy of its own, since a C program loads no unwinder.
extern "C" [[gnu::visibility("hidden")]] weft::ranks::FindFrame _Unwind_Find_FDE;

namespace weft::ranks {
namespace {

Seat *seat;
pthread_key_t attachment;

void detach_thread(void * /*unused*/) {
  thread_functions = nullptr;
  if (seat)
    seat->host->detach();
}

void attach_thread() {
  if (pthread_getspecific(attachment))
    return;
  seat->host->attach(*seat);
  pthread_setspecific(attachment, seat);
}

struct ThreadStart {
  void *(*routine)(void *);
  void *argument;
};

void *run_host_thread(void *given) {
  const ThreadStart start = *static_cast<ThreadStart *>(given);
  std::free(given);
  attach_thread();
  return start.routine(start.argument);
}

int create_host_thread(pthread_t *thread, const pthread_attr_t *attributes,
                       void *(*routine)(void *), void *argument) noexcept {
  auto *start = static_cast<ThreadStart *>(std::malloc(sizeof(ThreadStart)));
  if (!start)
    return EAGAIN;
  *start = {routine, argument};
  const int error = pthread_create(thread, attributes, run_host_thread, start);
  if (error != 0)
    std::free(start);
  return error;
}

void prepare_first_call() {
  pthread_key_create(&attachment, detach_thread);
  seat->create_thread = create_host_thread;
  seat->join_thread = pthread_join;
  seat->detach_thread = pthread_detach;
  std::setvbuf(stdout, nullptr, _IONBF, 0); // as MPICH does
}

// A forked child has only a copy of the host. If it is the one to start MPI, it does so as an
// ordinary process.
void leave_seat_in_child() {
  if (!seat || seat->host->has_started_mpi(seat->index))
    return;
  seat = nullptr;
  thread_functions = nullptr;
}

// Debuggers skip the entry without a name, which is the program's.
void show_program_to_debuggers(const Bootstrap &bootstrap) {
  static link_map program;
  static DebuggerList list;
  program = {_r_debug.r_map->l_addr, const_cast<char *>(bootstrap.origin.path),
             _r_debug.r_map->l_ld, nullptr, nullptr};
  list.libraries = _r_debug;
  list.libraries.r_map = &program;
  show_to_debuggers(bootstrap, list.libraries);
}

} // namespace

void take_seat() {
  seat = reinterpret_cast<Seat *>(getauxval(at_seat));
  if (!seat)
    return;
  const Host &host = *seat->host;
  seat->find_frame = _Unwind_Find_FDE;
  seat->process_id = getpid();
  MPI_UNWEIGHTED = host.constants[0];
  MPI_WEIGHTS_EMPTY = host.constants[1];
  MPI_T_PVAR_ALL_HANDLES = host.constants[2];
  pthread_atfork(nullptr, nullptr, leave_seat_in_child);
  show_to_debuggers(*host.bootstrap, _r_debug);
  show_program_to_debuggers(*host.bootstrap);
  reinterpret_cast<void (*)(Seat &)>(dlsym(RTLD_DEFAULT, "weft_open_window"))(*seat);
}

void *const *join_shared_rank() {
  if (!seat)
    return nullptr;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_first_call);
  attach_thread();
  seat->host->join_rank(seat->index, &environ);
  return seat->host->functions;
}

} // namespace weft::ranks
