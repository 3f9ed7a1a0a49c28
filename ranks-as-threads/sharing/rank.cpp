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

RankLink *rank_link;
pthread_key_t attachment;

void detach_thread(void * /*unused*/) {
  thread_functions = nullptr;
  if (rank_link)
    rank_link->hub->detach();
}

void attach_thread() {
  if (pthread_getspecific(attachment))
    return;
  rank_link->hub->attach(*rank_link);
  pthread_setspecific(attachment, rank_link);
}

struct ThreadStart {
  void *(*routine)(void *);
  void *argument;
};

void *run_hub_thread(void *given) {
  const ThreadStart start = *static_cast<ThreadStart *>(given);
  std::free(given);
  attach_thread();
  return start.routine(start.argument);
}

int create_hub_thread(pthread_t *thread, const pthread_attr_t *attributes, void *(*routine)(void *),
                      void *argument) noexcept {
  auto *start = static_cast<ThreadStart *>(std::malloc(sizeof(ThreadStart)));
  if (!start)
    return EAGAIN;
  *start = {routine, argument};
  const int error = pthread_create(thread, attributes, run_hub_thread, start);
  if (error != 0)
    std::free(start);
  return error;
}

void prepare_first_call() {
  pthread_key_create(&attachment, detach_thread);
  rank_link->create_thread = create_hub_thread;
  rank_link->join_thread = pthread_join;
  rank_link->detach_thread = pthread_detach;
  std::setvbuf(stdout, nullptr, _IONBF, 0); // as MPICH does
}

// A forked child has only a copy of the hub. If it is the one to start MPI, it does so as an
// ordinary process.
void unlink_in_child() {
  if (!rank_link || rank_link->hub->has_started_mpi(rank_link->index))
    return;
  rank_link = nullptr;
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

void link_to_hub() {
  rank_link = reinterpret_cast<RankLink *>(getauxval(at_rank_link));
  if (!rank_link)
    return;
  const Hub &hub = *rank_link->hub;
  rank_link->find_frame = _Unwind_Find_FDE;
  rank_link->process_id = getpid();
  MPI_UNWEIGHTED = hub.constants[0];
  MPI_WEIGHTS_EMPTY = hub.constants[1];
  MPI_T_PVAR_ALL_HANDLES = hub.constants[2];
  pthread_atfork(nullptr, nullptr, unlink_in_child);
  show_to_debuggers(*hub.bootstrap, _r_debug);
  show_program_to_debuggers(*hub.bootstrap);
  reinterpret_cast<void (*)(RankLink &)>(dlsym(RTLD_DEFAULT, "weft_open_tls_room"))(*rank_link);
}

void *const *join_shared_rank() {
  if (!rank_link)
    return nullptr;
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, prepare_first_call);
  attach_thread();
  rank_link->hub->join_rank(rank_link->index, &environ);
  return rank_link->hub->functions;
}

} // namespace weft::ranks
