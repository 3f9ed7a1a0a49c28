// libweft-tls-room, the first library of a rank that shares its address space. It has the room for
// the hub's thread-local variables, and replaces the few functions that such a rank needs
// otherwise.

#include "linkage.h"
#include "sharing/interface.h"

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <sys/mman.h>

extern "C" void *__curbrk;

namespace weft::ranks {
namespace {

[[gnu::tls_model("initial-exec")]] alignas(
    tls_room_alignment) thread_local std::byte tls_room[tls_room_size];

const Hub *hub;

const void *find_own_frame(void *address, void *bases) {
  static std::atomic<FindFrame *> find = nullptr;
  // The unwinder may have been loaded for one library only, out of RTLD_NEXT's reach.
  if (void *library = find ? nullptr : dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD))
    find = reinterpret_cast<FindFrame *>(dlsym(library, "_Unwind_Find_FDE"));
  return find ? find.load()(address, bases) : nullptr;
}

std::uintptr_t first_break, current_break;

std::uintptr_t page_end(std::uintptr_t place) { return (place + page_size - 1) & ~(page_size - 1); }

// brk, for a break that is the rank's own. An address below its start only asks where it is.
int move_break(std::uintptr_t wanted) {
  const std::uintptr_t before = page_end(current_break), after = page_end(wanted);
  bool has_moved = wanted >= first_break;
  if (has_moved && after > before)
    has_moved = mmap(reinterpret_cast<void *>(before), after - before, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) != MAP_FAILED;
  if (has_moved && after < before)
    munmap(reinterpret_cast<void *>(after), before - after);
  current_break = has_moved ? wanted : current_break;
  __curbrk = reinterpret_cast<void *>(current_break);
  return current_break >= wanted ? 0 : (errno = ENOMEM, -1);
}

// malloc calls the C library's brk directly, so that is made to jump here. Without a break, malloc
// would map pieces that it can neither join nor give back.
void give_own_break(std::uintptr_t start) {
  first_break = current_break = start;
  struct [[gnu::packed]] {
    std::uint16_t load_rax = 0xb848;
    decltype(&move_break) target = move_break;
    std::uint16_t jump_to_rax = 0xe0ff;
  } const jump;
  const auto code = reinterpret_cast<std::uintptr_t>(dlvsym(RTLD_NEXT, "brk", "GLIBC_2.2.5"));
  void *const page = reinterpret_cast<void *>(code & ~(page_size - 1));
  const std::size_t size = code % page_size + sizeof jump;
  if (mprotect(page, size, PROT_READ | PROT_WRITE | PROT_EXEC) != 0)
    refuse("this system forbids changing code; run the ranks as ordinary processes, with "
           "'weftexec -processes' or 'weftrun -t 1'");
  std::memcpy(reinterpret_cast<void *>(code), &jump, sizeof jump);
  mprotect(page, size, PROT_READ | PROT_EXEC);
}

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT void weft_open_tls_room(RankLink &rank_link) {
  hub = rank_link.hub;
  if (tls_room != thread_pointer() - hub->bootstrap->tls_room_offset)
    refuse("the loader has put thread-local variables where Weft does not expect them; run the "
           "ranks as ordinary processes, with 'weftexec -processes' or 'weftrun -t 1'");
  give_own_break(rank_link.first_break);
}

// libmpifort brings a UCX along, which would patch brk again, and has no messages to watch over.
WEFT_EXPORT int ucm_bistro_apply_patch_atomic(void * /*code*/, const void * /*patch*/,
                                              std::size_t /*size*/) {
  return 0;
}

// glibc takes the TLS room out of the stack that the program asks for.
WEFT_EXPORT int pthread_attr_setstacksize(pthread_attr_t *attributes, std::size_t size) noexcept {
  constexpr std::size_t small = 1 << 20;
  const auto set = WEFT_HIDDEN(pthread_attr_setstacksize);
  const int error = set(attributes, size);
  return error == 0 && size < small ? set(attributes, size + tls_room_size) : error;
}

// An exception from an error handler passes through the hub's frames.
WEFT_EXPORT const void *_Unwind_Find_FDE(void *address, void *bases) {
  const void *found = find_own_frame(address, bases);
  return found || !hub ? found : hub->find_frame(address, bases);
}
