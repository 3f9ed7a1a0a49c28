#include "sharing/hub_threads.h"

#include "linkage.h"

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <forward_list>
#include <mutex>
#include <span>
#include <thread>
#include <unistd.h>
#include <unwind.h>
#include <vector>

struct TlsIndex {
  std::size_t module, offset;
};
extern "C" void *__tls_get_addr(const TlsIndex *);
extern "C" weft::ranks::FindFrame _Unwind_Find_FDE;

namespace weft::ranks {
namespace {

// glibc 2.41 puts a thread's rseq area after the last library's variables.
constexpr std::size_t room_after_variables = 256;

// Null on the hub's own threads.
[[gnu::tls_model("initial-exec")]] constinit thread_local RankLink *own_rank_link = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local std::array<void *, 32> key_values{};

std::atomic<RankLink *> newest_rank_link;
std::size_t tls_room_offset;
bool variables_fit = true;
// Below the thread pointer, for the libraries that the hub started with. Zero for any other.
std::array<std::size_t, 128> module_offsets;
// The TLS room of a thread that has done nothing yet.
std::array<std::byte, tls_room_size> fresh_tls_room;

// malloc keeps a cache for each thread, and would never learn that a rank's thread has ended. So
// the C library's variables go on to the next thread.
std::size_t libc_offset, libc_size;
std::mutex spare_lock;
std::forward_list<std::vector<std::byte>> &spare_variables =
    *new std::forward_list<std::vector<std::byte>>;

int note_variables(dl_phdr_info *library, std::size_t /*size*/, void * /*unused*/) {
  for (const Elf64_Phdr &segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
    if (segment.p_type != PT_TLS || segment.p_memsz == 0)
      continue;
    const std::size_t offset = thread_pointer() - static_cast<std::byte *>(library->dlpi_tls_data);
    variables_fit &= offset + room_after_variables <= tls_room_offset &&
                     segment.p_align <= tls_room_alignment &&
                     library->dlpi_tls_modid < module_offsets.size();
    if (variables_fit)
      module_offsets[library->dlpi_tls_modid] = offset;
    if (std::string_view(file_name(library->dlpi_name)).starts_with("libc.so"))
      libc_offset = offset, libc_size = segment.p_memsz;
  }
  return 0;
}

// Not inlined, so that no thread-local variable is used before the TLS room is filled.
[[gnu::noinline]] void take_spare_variables(RankLink &rank_link) {
  own_rank_link = &rank_link;
  const std::lock_guard guard(spare_lock);
  if (spare_variables.empty())
    return;
  std::memcpy(thread_pointer() - libc_offset, spare_variables.front().data(), libc_size);
  spare_variables.pop_front();
}

void attach(RankLink &rank_link) {
  std::memcpy(thread_pointer() - tls_room_offset, fresh_tls_room.data(), tls_room_size);
  // Up to glibc 2.40, atomic operations go without a lock prefix while this field of the control
  // block says that the process has one thread.
  asm volatile("movl $1, %%fs:0x18" ::: "memory");
  take_spare_variables(rank_link);
}

void detach() {
  const std::lock_guard guard(spare_lock);
  std::byte *const saved = spare_variables.emplace_front(libc_size).data();
  std::memcpy(saved, thread_pointer() - libc_offset, libc_size);
}

} // namespace

void add_rank_link(RankLink &rank_link) {
  rank_link.next = newest_rank_link;
  newest_rank_link = &rank_link;
}

bool prepare_threads(Hub &hub) {
  tls_room_offset = hub.bootstrap->tls_room_offset;
  dl_iterate_phdr(note_variables, nullptr);
  if (!variables_fit)
    return false;
  // The padding comes out of each thread's stack.
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, (std::size_t{8} << 20) + tls_room_offset);
  pthread_setattr_default_np(&attributes);
  std::thread([] {
    std::memcpy(fresh_tls_room.data(), thread_pointer() - tls_room_offset, tls_room_size);
  }).join();
  // The unwinder fills its tables on first use, and a rank's exception may only pass through it.
  _Unwind_Backtrace([](_Unwind_Context *, void *) { return _URC_END_OF_STACK; }, nullptr);
  hub.attach = attach;
  hub.detach = detach;
  hub.find_frame = WEFT_HIDDEN(_Unwind_Find_FDE);
  return true;
}

} // namespace weft::ranks

using namespace weft::ranks;

// Some compilers call this with the stack unaligned.
WEFT_EXPORT __attribute__((force_align_arg_pointer)) void *__tls_get_addr(const TlsIndex *index) {
  if (index->module < module_offsets.size() && module_offsets[index->module] != 0)
    return thread_pointer() - module_offsets[index->module] + index->offset;
  if (own_rank_link)
    refuse("a plugin of the MPI library has thread-local variables; run the ranks as ordinary "
           "processes, with 'weftexec -processes' or 'weftrun -t 1'");
  return WEFT_HIDDEN(__tls_get_addr)(index);
}

WEFT_EXPORT void *pthread_getspecific(pthread_key_t key) noexcept {
  if (!own_rank_link)
    return WEFT_HIDDEN(pthread_getspecific)(key);
  return key < key_values.size() ? key_values[key] : nullptr;
}

WEFT_EXPORT int pthread_setspecific(pthread_key_t key, const void *value) noexcept {
  if (!own_rank_link)
    return WEFT_HIDDEN(pthread_setspecific)(key, value);
  if (key >= key_values.size())
    return ENOMEM;
  key_values[key] = const_cast<void *>(value);
  return 0;
}

WEFT_EXPORT int pthread_create(pthread_t *thread, const pthread_attr_t *attributes,
                               void *(*routine)(void *), void *argument) noexcept {
  if (own_rank_link)
    return own_rank_link->create_thread(thread, attributes, routine, argument);
  // Signals are for the supervisor to pass on.
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const int error = WEFT_HIDDEN(pthread_create)(thread, attributes, routine, argument);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return error;
}

WEFT_EXPORT int pthread_join(pthread_t thread, void **result) {
  return (own_rank_link ? own_rank_link->join_thread : WEFT_HIDDEN(pthread_join))(thread, result);
}

WEFT_EXPORT int pthread_detach(pthread_t thread) noexcept {
  return (own_rank_link ? own_rank_link->detach_thread : WEFT_HIDDEN(pthread_detach))(thread);
}

// After a fatal error on a rank's thread, no destructor may run under the other ranks.
WEFT_EXPORT void exit(int status) noexcept {
  if (!own_rank_link)
    WEFT_HIDDEN(exit)(status);
  _exit(status);
}

// An exception from an error handler passes on into the rank's frames. So does a backtrace, also of
// a thread that has crashed without ever calling MPI.
WEFT_EXPORT const void *_Unwind_Find_FDE(void *address, void *bases) {
  if (const void *found = WEFT_HIDDEN(_Unwind_Find_FDE)(address, bases))
    return found;
  const RankLink *rank_link = own_rank_link;
  for (const RankLink *each = newest_rank_link; !rank_link && each; each = each->next)
    rank_link = each->process_id == getpid() ? each : nullptr;
  return rank_link ? rank_link->find_frame(address, bases) : nullptr;
}
