#include "libc/inspection.h"

#include "libc/program.h"
#include "mpi/calls.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <string_view>
#include <sys/auxv.h>
#include <sys/stat.h>

namespace weft::ranks {
namespace {

std::string_view dynamic_strings(const link_map &library) {
  Elf64_Addr start = 0;
  std::size_t size = 0;
  for (const Elf64_Dyn *entry = library.l_ld; entry->d_tag != DT_NULL; ++entry) {
    if (entry->d_tag == DT_STRTAB)
      start = entry->d_un.d_ptr;
    if (entry->d_tag == DT_STRSZ)
      size = entry->d_un.d_val;
  }
  // The loader relocates the entry unless it is read-only, as in the vDSO.
  return {reinterpret_cast<char *>(start < library.l_addr ? start + library.l_addr : start), size};
}

const char *interpreter_in(const char *base, std::span<const Elf64_Phdr> segments) {
  return base + std::ranges::find(segments, PT_INTERP, &Elf64_Phdr::p_type)->p_vaddr;
}

bool are_one_file(const char *left, const char *right) {
  struct stat a, b;
  return stat(left, &a) == 0 && stat(right, &b) == 0 && a.st_dev == b.st_dev &&
         a.st_ino == b.st_ino;
}

std::size_t count_mappings() {
  const int file = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  std::size_t lines = 0;
  char text[page_size];
  for (ssize_t size; (size = read(file, text, sizeof text)) > 0;)
    lines += std::count(text, text + size, '\n');
  close(file);
  return lines;
}

const char *program_path() {
  static char path[PATH_MAX];
  if (readlink("/proc/self/exe", path, sizeof path - 1) < 0)
    refuse("cannot find the program's own file, /proc/self/exe");
  return path;
}

bool wants_several_ranks() {
  const char *count = std::getenv(is_preloaded ? "WEFT_THREADS" : "OMP_NUM_THREADS");
  return count && std::strtol(count, nullptr, 10) > 1;
}

} // namespace

bool refers_to_mpi() {
  for (const link_map *library = _r_debug.r_map; library; library = library->l_next) {
    const std::string_view name = file_name(library->l_name);
    if (name.starts_with("libmpi") || name.starts_with("libweft") ||
        library->l_name == weft_library_path())
      continue;
    const std::string_view symbols = dynamic_strings(*library);
    for (const char *start : {"MPI_Init", "mpi_init", "MPI_Session_init", "mpi_session_init"})
      if (memmem(symbols.data(), symbols.size(), start, std::strlen(start)))
        return true;
  }
  return false;
}

void check_program() {
  if (getauxval(AT_BASE) == 0)
    refuse("start the program itself, not through %s", program_path());
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") ||
      dlopen("libmpi_abi.so.0", RTLD_LAZY | RTLD_NOLOAD))
    refuse("%s uses another MPI's ABI than MPICH's; use a build for MPICH", program_path());
  if (dlopen("libweft.so", RTLD_LAZY | RTLD_NOLOAD) &&
      !dlopen("libweft-ranks.so", RTLD_LAZY | RTLD_NOLOAD))
    refuse("%s uses Weft itself; link it with weftcc --ranks-as-threads", program_path());
  if (!wants_several_ranks())
    return;
  if (_r_debug.r_map->l_addr == 0)
    refuse("%s is not position independent, so it cannot be loaded for a second rank; link it with "
           "-pie, or use a build that is",
           program_path());
  for (const char *symbol : {"__asan_init", "__tsan_init", "__msan_init"})
    if (dlsym(RTLD_DEFAULT, symbol))
      refuse("the sanitizer in %s allows one rank in a process; start it with weftrun, which "
             "makes a process of each rank",
             program_path());
}

void describe_program(Origin &origin, const Mapping &host_program) {
  const std::span segments(reinterpret_cast<const Elf64_Phdr *>(getauxval(AT_PHDR)),
                           getauxval(AT_PHNUM));
  origin.path = program_path();
  origin.interpreter = interpreter_in(host_program.base, host_program.segments);
  const char *own = interpreter_in(reinterpret_cast<char *>(_r_debug.r_map->l_addr), segments);
  if (!are_one_file(own, origin.interpreter))
    refuse("%s is loaded by %s and Weft by %s; build both for one C library", origin.path, own,
           origin.interpreter);
  origin.has_executable_stack = std::ranges::any_of(segments, [](const Elf64_Phdr &each) {
    return each.p_type == PT_GNU_STACK && (each.p_flags & PF_X);
  });
  origin.mappings = count_mappings();
}

const char *weft_library_path() {
  Dl_info own;
  dladdr(&program, &own);
  return own.dli_fname;
}

const char *weft_library_directory() {
  static char path[PATH_MAX];
  // The loader may have come by a link.
  if (!realpath(weft_library_path(), path))
    refuse("%s has gone", weft_library_path());
  *std::strrchr(path, '/') = '\0';
  return path;
}

} // namespace weft::ranks
