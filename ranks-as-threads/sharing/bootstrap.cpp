// The first loader's only work: it starts the hub.

#include "early_strings.h"
#include "linkage.h"
#include "sharing/launch.h"
#include "sharing/rank.h"
#include "stubs/inspection.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

using Segments = std::span<const Elf64_Phdr>;

const Elf64_Phdr &segment_of(Segments segments, Elf64_Word type) {
  static constexpr Elf64_Phdr none{};
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found != segments.end() ? *found : none;
}

bool are_one_file(const char *left, const char *right) {
  struct stat a, b;
  return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

// libweft-tls-room is the first with thread-local variables after the program.
std::size_t find_tls_room_offset() {
  std::size_t offset = 0;
  const auto measure = [](dl_phdr_info *program, std::size_t, void *result) {
    if (const auto *variables = static_cast<std::byte *>(program->dlpi_tls_data))
      *static_cast<std::size_t *>(result) = thread_pointer() - variables;
    return 1;
  };
  dl_iterate_phdr(measure, &offset);
  return (offset + tls_room_size + tls_room_alignment - 1) & ~(tls_room_alignment - 1);
}

// It follows the environment on the first stack. The loader may have removed variables.
const Elf64_auxv_t *find_auxiliary_vector(char **arguments) {
  char **word = arguments;
  for (int lists = 0; lists < 2; ++word)
    lists += *word == nullptr;
  while (!*word)
    ++word;
  return reinterpret_cast<Elf64_auxv_t *>(word);
}

// The program break belongs to the address space, and each C library would take it for its own.
// With a mapping in its way it cannot move, and the hub's malloc maps memory instead.
void block_program_break() {
  const auto end = (reinterpret_cast<std::uintptr_t>(sbrk(0)) + page_size - 1) & ~(page_size - 1);
  if (brk(reinterpret_cast<void *>(end)) != 0 ||
      mmap(reinterpret_cast<void *>(end), page_size, PROT_NONE,
           MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0) == MAP_FAILED)
    refuse("cannot fix the program break: %s", std::strerror(errno));
}

char **hub_environment(const Origin &origin) {
  const char *users = value_in(origin.environment, "LD_LIBRARY_PATH");
  // The hub's $ORIGIN would be the directory of the user's program.
  const char *path = users && *users ? formatted("LD_LIBRARY_PATH=%s:%s", origin.libraries, users)
                                     : formatted("LD_LIBRARY_PATH=%s", origin.libraries);
  // No message goes through UCX, and signals are the supervisor's.
  return changed(origin.environment, {path, "LD_PRELOAD", "UCX_MEM_EVENTS=no",
                                      "UCX_HANDLE_ERRORS=none", "UCX_DEBUG_SIGNO=0"});
}

} // namespace

void start_hub(const Origin &origin) {
  const Segments own(reinterpret_cast<const Elf64_Phdr *>(getauxval(AT_PHDR)), getauxval(AT_PHNUM));
  const Mapping hub(formatted("%s/../libexec/weft-hub", origin.libraries));
  const Bootstrap bootstrap{origin,
                            find_auxiliary_vector(origin.arguments),
                            hub.base + segment_of(hub.segments, PT_INTERP).p_vaddr,
                            (segment_of(own, PT_GNU_STACK).p_flags & PF_X) != 0,
                            opens_libraries(),
                            count_mappings(),
                            find_tls_room_offset(),
                            &_r_debug};
  const auto *interpreter =
      reinterpret_cast<char *>(_r_debug.r_map->l_addr + segment_of(own, PT_INTERP).p_vaddr);
  if (strverscmp(gnu_get_libc_version(), "2.34") < 0)
    start_ordinary_processes(origin, "the C library is older than glibc 2.34");
  if (!are_one_file(interpreter, bootstrap.interpreter))
    start_ordinary_processes(origin, "the program has another C library than Weft");
  // The loader would put the TLS room into the gap that aligns them.
  if (segment_of(own, PT_TLS).p_align > tls_room_size)
    start_ordinary_processes(origin, "the program aligns thread-local variables to over 8 KiB");

  // The hub's program has no thread-local variables but padding, which now gets its size.
  mprotect(hub.base, page_size, PROT_READ | PROT_WRITE);
  for (Elf64_Phdr &segment : hub.segments)
    if (segment.p_type == PT_TLS)
      segment.p_memsz = bootstrap.tls_room_offset - tls_room_size;
  block_program_break();
  Loader({bootstrap,
          0,
          &hub,
          origin.arguments,
          hub_environment(origin),
          {at_bootstrap, {reinterpret_cast<std::uintptr_t>(&bootstrap)}}})
      .enter();
}

} // namespace weft::ranks
