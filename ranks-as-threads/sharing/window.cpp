// libweft-window, the first library of a rank that shares its address space. It has the room for
// the host's thread-local variables, and replaces the few functions that such a rank needs
// otherwise.

#include "linkage.h"
#include "sharing/interface.h"

#include <cerrno>
#include <cstdint>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

[[gnu::tls_model("initial-exec")]] alignas(
    window_alignment) thread_local std::byte window[window_size];

const Host *host;

const void *find_own_frame(void *address, void *bases) {
  static std::atomic<FindFrame *> find = nullptr;
  // The unwinder may have been loaded for one library only, out of RTLD_NEXT's reach.
  if (void *library = find ? nullptr : dlopen("libgcc_s.so.1", RTLD_LAZY | RTLD_NOLOAD))
    find = reinterpret_cast<FindFrame *>(dlsym(library, "_Unwind_Find_FDE"));
  return find ? find.load()(address, bases) : nullptr;
}

// The rank's own program break moves within address space that is reserved on first use.
constexpr std::uintptr_t break_room = std::uintptr_t{1} << 36;
std::uintptr_t first_break, current_break;

std::uintptr_t page_end(std::uintptr_t place) { return (place + page_size - 1) & ~(page_size - 1); }

void *reserve(std::uintptr_t start, std::size_t size, int protection) {
  return mmap(reinterpret_cast<void *>(start), size, protection,
              MAP_PRIVATE | MAP_ANONYMOUS | (start != 0 ? MAP_FIXED : 0), -1, 0);
}

bool move_break(std::uintptr_t wanted) {
  if (wanted < first_break || wanted - first_break > break_room)
    return false;
  const std::uintptr_t before = page_end(current_break), after = page_end(wanted);
  if (after > before && reserve(before, after - before, PROT_READ | PROT_WRITE) == MAP_FAILED)
    return false;
  if (after < before)
    reserve(after, before - after, PROT_NONE);
  current_break = wanted;
  return true;
}

} // namespace
} // namespace weft::ranks

using namespace weft::ranks;

WEFT_EXPORT void weft_open_window(Seat &seat) {
  host = seat.host;
  seat.find_frame = find_own_frame;
  if (window != thread_pointer() - host->bootstrap->window_offset)
    refuse("the loader has put thread-local variables where Weft does not expect them; run the "
           "ranks as ordinary processes, with 'weftexec -processes' or 'weftrun -t 1'");
}

WEFT_EXPORT void *sbrk(std::intptr_t change) noexcept {
  if (first_break == 0)
    if (void *room = reserve(0, break_room, PROT_NONE); room != MAP_FAILED)
      first_break = current_break = reinterpret_cast<std::uintptr_t>(room);
  const std::uintptr_t before = current_break;
  if (first_break != 0 && move_break(before + change))
    return reinterpret_cast<void *>(before);
  errno = ENOMEM;
  return reinterpret_cast<void *>(-1);
}

WEFT_EXPORT int brk(void *wanted) noexcept {
  const std::intptr_t change = static_cast<char *>(wanted) - static_cast<char *>(sbrk(0));
  return sbrk(change) == reinterpret_cast<void *>(-1) ? -1 : 0;
}

// glibc takes the window out of the stack that the program asks for.
WEFT_EXPORT int pthread_attr_setstacksize(pthread_attr_t *attributes, std::size_t size) noexcept {
  constexpr std::size_t small = 1 << 20;
  const auto set = WEFT_HIDDEN(pthread_attr_setstacksize);
  const int error = set(attributes, size);
  return error == 0 && size < small ? set(attributes, size + window_size) : error;
}

// An exception from an error handler passes through the host's frames.
WEFT_EXPORT const void *_Unwind_Find_FDE(void *address, void *bases) {
  const void *found = find_own_frame(address, bases);
  return found || !host ? found : host->find_frame(address, bases);
}
