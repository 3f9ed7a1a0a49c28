#include "libc/threads.h"

#include "libc/program.h"
#include "loader/thread_pointer.h"

#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <sys/single_threaded.h>

extern "C" void *_dl_allocate_tls(void *control_block);

namespace weft::ranks {
namespace {

pthread_key_t attachment;
[[gnu::tls_model("initial-exec")]] constinit thread_local bool makes_donor = false;

void *new_own_thread_pointer() {
  makes_donor = true;
  void *pointer = new_thread_pointer(WEFT_HIDDEN(pthread_create));
  makes_donor = false;
  if (!pointer)
    refuse("cannot start a thread; raise ulimit -u or vm.max_map_count");
  return pointer;
}

void share_rank() {
  if (!program.has_threads.exchange(true))
    attached_host().share();
}

} // namespace

void join_threads() {
  const bool had_threads = !__libc_single_threaded;
  program.new_thread_pointer = new_own_thread_pointer;
  pthread_key_create(&attachment, [](void *) {
    if (host)
      host->detach(program);
  });
  host->join(program, new_own_thread_pointer());
  if (had_threads)
    share_rank();
}

void leave_threads() {
  // The window is still the parent's memory.
  std::byte content[window_size];
  std::memcpy(content, weft_thread_block.window, window_size);
  if (mmap(weft_thread_block.window, window_size, PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) == MAP_FAILED)
    __builtin_trap(); // going on would write to the parent's variables
  std::memcpy(weft_thread_block.window, content, window_size);
  this_thread().openmp = nullptr;
}

Host &attached_host() {
  if (!this_thread().mpi) {
    const int error = errno;
    host->attach(program);
    pthread_setspecific(attachment, &program);
    errno = error;
  }
  return *host;
}

const void *find_own_frame(void *address, void *bases) {
  static std::atomic<FindFrame *> find = nullptr;
  // The unwinder may have been loaded for one library only, out of RTLD_NEXT's reach.
  if (void *library = find ? nullptr : dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD))
    find = reinterpret_cast<FindFrame *>(dlsym(library, "_Unwind_Find_FDE"));
  return find ? find.load()(address, bases) : nullptr;
}

} // namespace weft::ranks

using namespace weft::ranks;

// glibc calls this for the first thread that it starts, on whoever's behalf: pthread_create,
// thrd_create, a timer, asynchronous I/O.
WEFT_EXPORT void *_dl_allocate_tls(void *control_block) {
  if (host && !makes_donor)
    share_rank();
  return WEFT_HIDDEN(_dl_allocate_tls)(control_block);
}

// glibc takes the window, and what aligns it, out of the stack that the program asks for.
WEFT_EXPORT int pthread_attr_setstacksize(pthread_attr_t *attributes, std::size_t size) noexcept {
  constexpr std::size_t overhead = window_size + 4 * page_size, small = 1 << 20;
  const auto set = WEFT_HIDDEN(pthread_attr_setstacksize);
  const int error = set(attributes, size);
  return error == 0 && size < small ? set(attributes, size + overhead) : error;
}

// An exception from an error handler passes through the host's frames.
WEFT_EXPORT const void *_Unwind_Find_FDE(void *address, void *bases) {
  const void *found = find_own_frame(address, bases);
  return found || !host || !this_thread().mpi ? found : host->find_frame(address, bases);
}
