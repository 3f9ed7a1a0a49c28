#include "host/threads.h"

#include "host/bridge.h"
#include "host/openmp_view.h"
#include "host/rank.h"
#include "loader/linkage.h"

#include <cerrno>
#include <cstring>
#include <mutex>
#include <sys/mman.h>

namespace weft::ranks {
namespace {

Spare host_spare;
void *const *host_functions;
std::size_t id_offset, robust_list_offset;
std::size_t variables_size; // of the host's, in whole pages at the top of the window

[[gnu::tls_model("initial-exec")]] constinit thread_local Thread *this_thread = nullptr;

char *variables_at(void *thread_pointer) {
  return reinterpret_cast<char *>(&header_at(thread_pointer)) - variables_size;
}

// Recursive mutexes and pthread_self go by the id in the control block.
void set_id(void *thread_pointer, pid_t id) {
  std::memcpy(static_cast<char *>(thread_pointer) + id_offset, &id, sizeof id);
}

void require_mapped(const void *address) {
  if (address == MAP_FAILED)
    refuse("cannot map a thread's variables: %s; try a larger vm.max_map_count", strerror(errno));
}

void *new_home() {
  void *home = new_thread_pointer(WEFT_HIDDEN(pthread_create));
  if (!home)
    refuse("cannot start a thread; raise ulimit -u or vm.max_map_count");
  return home;
}

} // namespace

template <class Body> void Spare::use(const Body &body) {
  const std::lock_guard guard(lock_);
  set_id(thread_pointer_, gettid());
  under_thread_pointer(thread_pointer_, body);
}

// Only the thread itself uses it.
class Thread {
public:
  // At home.
  Thread() {
    this_thread = this;
    ompx_mpi_keep_thread_identity();
    // Only shared memory can be mapped twice.
    void *shared =
        mmap(nullptr, variables_size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    require_mapped(shared);
    std::memcpy(shared, variables_at(home), variables_size);
    require_mapped(mremap(shared, variables_size, variables_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                          variables_at(home)));
  }

  static Thread &current() { return this_thread ? *this_thread : *new Thread; }

  // Maps the window of a rank's thread pointer. Uses no thread-local variable before that.
  void add(const Rank &rank, void *pointer) {
    require_mapped(mremap(variables_at(home), 0, variables_size, MREMAP_MAYMOVE | MREMAP_FIXED,
                          variables_at(pointer)));
    header_at(pointer).mpi = header_at(pointer).openmp = host_functions;
    pointers_[rank.seat.index] = pointer;
  }

  void work_for(Rank &rank) {
    void *pointer = pointers_[rank.seat.index];
    if (!pointer) {
      rank.threads.has_visitors = true;
      const Program &program = *rank.program;
      rank.threads.spare.use([&] { pointer = program.new_thread_pointer(); });
      add(rank, pointer);
    }
    set_id(pointer, id);
    set_thread_pointer(pointer);
  }

  void *const home = thread_pointer();
  pid_t id = gettid();

private:
  std::vector<void *> pointers_ = std::vector<void *>(local_ranks().size());
};

namespace {

void join(Program &program, void *spare_thread_pointer) {
  Rank &rank = *program.rank;
  rank.threads.first->add(rank, thread_pointer());
  rank.threads.spare.set(spare_thread_pointer);
  rank.program = &program;
}

// libomp knows a thread by its home, so a home that is used again keeps its place in the rank.
void attach(Program &program) {
  Rank &rank = *program.rank;
  Thread *thread = nullptr;
  void *home = nullptr;
  host_spare.use([&] {
    if (rank.threads.unused.empty()) {
      home = new_home();
    } else {
      thread = rank.threads.unused.back();
      rank.threads.unused.pop_back();
    }
  });
  set_id(home ? home : thread->home, gettid());
  if (home)
    under_thread_pointer(home, [&] { thread = new Thread; });
  thread->id = gettid();
  thread->add(rank, thread_pointer());
  if (home)
    enter_hidden_teams(rank.in_bridge);
  reset_openmp_settings();
}

void detach(Program &program) {
#pragma omp taskwait
  Thread *thread = this_thread;
  ThreadHeader &header = header_at(thread_pointer());
  header.mpi = header.openmp = nullptr;
  // The C library uses this memory for its next thread.
  require_mapped(mmap(variables_at(thread_pointer()), variables_size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0));
  host_spare.use([&] { program.rank->threads.unused.push_back(thread); });
}

void *visit(Program &program) {
  void *earlier = thread_pointer();
  Thread::current().work_for(*program.rank);
  return earlier;
}

void follow_openmp(void *in_bridge) {
  if (const Rank *rank = current_rank(); rank && rank->in_bridge == in_bridge)
    return;
  for (Rank &rank : local_ranks())
    if (rank.in_bridge == in_bridge && rank.program) {
      Thread &thread = Thread::current();
      header_at(thread.home).works_for = rank.program;
      return thread.work_for(rank);
    }
}

std::size_t measure_variables() {
  std::size_t size = 0, alignment = 0;
  // The size includes the control block, which is smaller than a page.
  reinterpret_cast<void (*)(std::size_t *, std::size_t *)>(
      dlsym(RTLD_DEFAULT, "_dl_get_tls_static_info"))(&size, &alignment);
  size = size / page_size * page_size - (origin->window_offset - window_size);
  if (size > window_size)
    refuse("the MPI library has %zu bytes of thread-local variables, and Weft has room for %zu",
           size, window_size);
  return size;
}

} // namespace

void prepare_threads(Host &host) {
  const KernelRegistration registration;
  id_offset = registration.id_offset();
  robust_list_offset = registration.robust_list_offset();
  variables_size = measure_variables();
  host_functions = host.functions;
  host_spare.set(new_home());
  host.join = join;
  host.attach = attach;
  host.detach = detach;
  host.share = ompx_mpi_share_rank;
  host.visit = visit;
  host.leave = set_thread_pointer;
  ompx_mpi_watch_ranks(follow_openmp);
}

void take_first_thread(Rank &rank) {
  rank.threads.first = &Thread::current();
  rank.in_bridge = ompx_mpi_current_rank();
}

void *home_thread_pointer() { return this_thread ? this_thread->home : thread_pointer(); }

// glibc keeps each thread's list of robust mutexes in its control block.
void *thread_pointer_of(pid_t thread) {
  char *list = nullptr;
  std::size_t size = 0;
  const bool is_known = syscall(SYS_get_robust_list, thread, &list, &size) == 0 && list;
  return is_known ? list - robust_list_offset : nullptr;
}

} // namespace weft::ranks
