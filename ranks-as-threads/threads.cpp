#include "threads.h"

#include "bridge.h"
#include "linkage.h"
#include "openmp_view.h"
#include "rank.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <execinfo.h>
#include <pthread.h>
#include <sys/resource.h>

namespace weft::ranks {
namespace {

constexpr std::size_t megabyte = std::size_t{1} << 20;

thread_local std::size_t least_stack = 0;

struct Start {
  void *(*routine)(void *);
  void *argument;
  Rank *rank;
  HiddenTeams hidden_teams;
  void *mpi_context; // null for libomp's workers, which get theirs from their team
};

void *start_in_rank(void *pointer) {
  const Start start = *static_cast<Start *>(pointer);
  delete static_cast<Start *>(pointer);
  current_rank = start.rank;
  hidden_teams = start.hidden_teams;
  start.rank->image.initialize_thread_locals();
  if (start.mpi_context)
    ompx_mpi_adopt_rank(start.mpi_context);
  return start.routine(start.argument);
}

// A sanitizer stands in between, and passes a start routine of its own.
bool is_libomp_worker(void *(*routine)(void *)) {
  const void *start = reinterpret_cast<void *>(routine);
  if (!lies_in_library(start, "libclang_rt."))
    return lies_in_library(start, "libomp.");
  std::array<void *, 8> frames{};
  backtrace(frames.data(), frames.size());
  const auto caller = std::ranges::find_if(frames, [](const void *frame) {
    return !lies_in_library(frame, "libclang_rt.") && !lies_in_library(frame, "libweft-ranks.");
  });
  return caller != frames.end() && lies_in_library(*caller, "libomp.");
}

Start *plan_start(void *(*routine)(void *), void *argument) {
  if (is_libomp_worker(routine))
    return new Start{routine, argument, current_rank, hidden_teams, nullptr};
  return new Start{routine, argument, current_rank, {}, ompx_mpi_share_rank()};
}

} // namespace

std::size_t process_stack_size() {
  if (rlimit limit; getrlimit(RLIMIT_STACK, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    return limit.rlim_cur + megabyte; // libomp and the libraries' thread-locals take some
  std::size_t size = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * getpagesize();
  // Stacks are only reserved, but all of them must fit in the address space, beside the heap.
  rlimit space;
  getrlimit(RLIMIT_AS, &space);
  const std::size_t addressable = std::min<std::size_t>(space.rlim_cur, std::size_t{1} << 46);
  return std::min(size, addressable / 4 / local_ranks().size());
}

void give_threads_process_stacks(std::size_t size) { least_stack = size; }

} // namespace weft::ranks

using namespace weft::ranks;

WEFT_REPLACES int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                                 void *(*routine)(void *), void *argument) {
  const auto create = WEFT_HIDDEN(pthread_create);
  if (current_rank) {
    Start *start = plan_start(routine, argument);
    const int error = create(thread, attributes, start_in_rank, start);
    if (error != 0)
      delete start;
    return error;
  }

  // kmp_set_stacksize would reach the workers of the program's own regions too.
  if (least_stack != 0 && is_libomp_worker(routine)) {
    auto *changeable = const_cast<pthread_attr_t *>(attributes);
    std::size_t asked = 0;
    pthread_attr_getstacksize(attributes, &asked);
    // The kernel may turn down a reservation as large as all memory.
    for (std::size_t size = least_stack; size > asked; size /= 2) {
      pthread_attr_setstacksize(changeable, size);
      if (const int error = create(thread, attributes, routine, argument); error != EAGAIN)
        return error;
    }
    pthread_attr_setstacksize(changeable, asked);
  }
  return create(thread, attributes, routine, argument);
}
