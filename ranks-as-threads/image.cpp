#include "image.h"

#include "linkage.h"

#include <cerrno>
#include <cstring>
#include <fstream>
#include <ranges>
#include <sys/mman.h>

namespace weft::ranks {
namespace {

std::size_t page_size() { return static_cast<std::size_t>(getpagesize()); }
std::size_t page_start(std::size_t place) { return place & ~(page_size() - 1); }

void require(bool success, const char *step) {
  if (!success)
    refuse(std::string("cannot copy the program: ") + step + ": " + std::strerror(errno));
}

bool is_under_debugger() {
  static const bool traced = [] {
    std::ifstream status("/proc/self/status");
    std::string word;
    while (status >> word && word != "TracerPid:") {
    }
    return status >> word && word != "0";
  }();
  return traced;
}

void write_at(int descriptor, std::span<const char> bytes, std::size_t offset) {
  while (!bytes.empty()) {
    const ssize_t written = pwrite(descriptor, bytes.data(), bytes.size(), offset);
    require(written > 0, "write");
    bytes = bytes.subspan(written);
    offset += written;
  }
}

// Keeps the dynamic linker from running the constructors and destructors, and from seeing an
// executable, which dlopen would turn down.
void disguise(std::span<Elf64_Dyn> entries) {
  for (Elf64_Dyn &entry : entries) {
    if (entry.d_tag == DT_FLAGS_1)
      entry.d_un.d_val &= ~Elf64_Xword{DF_1_PIE};
    else if (entry.d_tag == DT_INIT_ARRAYSZ || entry.d_tag == DT_FINI_ARRAYSZ)
      entry.d_un.d_val = 0;
    else if (entry.d_tag == DT_INIT)
      entry.d_tag = DT_SYMBOLIC; // harmless here, and gdb then looks for names in this image first
  }
}

// dlopen loads a file only once, so each copy needs an inode of its own.
int make_file(const Executable &executable, bool whole) {
  const int descriptor = memfd_create("weft-rank", MFD_CLOEXEC);
  require(descriptor >= 0, "memfd_create");
  require(ftruncate(descriptor, executable.file.size()) == 0, "ftruncate");
  if (whole)
    write_at(descriptor, executable.file, 0);
  for (const Elf64_Phdr &each : executable.segments) {
    const std::size_t tables = executable.dynamic(DT_STRTAB);
    const bool is_read_while_loading = executable.has_ifuncs || each.p_offset == 0 ||
                                       (each.p_flags & PF_W) ||
                                       tables - each.p_vaddr < each.p_memsz;
    if (!whole && each.p_type == PT_LOAD && is_read_while_loading)
      write_at(descriptor, executable.file.subspan(each.p_offset, each.p_filesz), each.p_offset);
  }
  std::vector entries(executable.dynamic_section().begin(), executable.dynamic_section().end());
  disguise(entries);
  write_at(descriptor,
           {reinterpret_cast<const char *>(entries.data()), entries.size() * sizeof(Elf64_Dyn)},
           executable.segment(PT_DYNAMIC)->p_offset);
  return descriptor;
}

// dlopen also loads a name only once, and descriptors are reused: spell each path differently.
std::string unique_path(int descriptor, int index) {
  // A debugger opens the file too, and to it /proc/self is another process.
  std::string path = "/proc/" + (is_under_debugger() ? std::to_string(getpid()) : "self") + "/fd/";
  for (int bits = is_under_debugger() ? 0 : index; bits != 0; bits >>= 1)
    path += bits & 1 ? "./" : "/";
  return path + std::to_string(descriptor);
}

template <class Function>
std::span<Function *> functions(char *base, std::size_t table, std::size_t bytes) {
  return {reinterpret_cast<Function **>(base + table), bytes / sizeof(Function *)};
}

} // namespace

void Image::check(const Executable &executable) {
  for (const char *symbol : {"__asan_init", "__tsan_init", "__msan_init"})
    if (executable.contains(dlsym(RTLD_DEFAULT, symbol)))
      refuse("the program holds a sanitizer's runtime; link it with -shared-libsan");
  if (executable.contains(dlsym(RTLD_DEFAULT, "malloc")))
    refuse("the program defines malloc; link the allocator as a shared library");

  // A moved variable stays in step with its library in the original only.
  const Elf64_Phdr *constants = executable.segment(PT_GNU_RELRO);
  for (const auto &[name, variable] : executable.moved_variables) {
    const bool is_constant = constants && variable.place - constants->p_vaddr < constants->p_memsz;
    const void *home = dlsym(RTLD_NEXT, std::string(name).c_str());
    const bool is_standard = lies_in_library(home, "libc.") || lies_in_library(home, "libstdc++.");
    if (!is_constant && (!is_standard || name.starts_with("opt")))
      refuse("an object that was not compiled with -fPIC uses " + std::string(name) +
             " from a shared library; compile it with weftcc --ranks-as-threads");
  }
}

Image::Image(const Executable &executable, int index)
    : executable_(executable), base_(executable.original) {
  if (index != 0)
    load_copy(index);
  protect_relocated_data(PROT_READ | PROT_WRITE);
  if (is_original()) {
    disguise({reinterpret_cast<Elf64_Dyn *>(base_ + executable.segment(PT_DYNAMIC)->p_vaddr),
              executable.dynamic_section().size()});
    return;
  }
  for (const auto &[name, variable] : executable.moved_variables)
    std::memcpy(base_ + variable.place, executable.original + variable.place, variable.size);
}

void Image::load_copy(int index) {
  // Sharing replaces the code's pages, and with them a debugger's breakpoints.
  const bool keeps_file = is_under_debugger() || (executable_.dynamic(DT_FLAGS) & DF_TEXTREL);
  const int descriptor = make_file(executable_, keeps_file);
  void *handle = dlopen(unique_path(descriptor, index).c_str(), RTLD_LAZY | RTLD_LOCAL);
  link_map *map = nullptr;
  if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) != 0)
    refuse(std::string("cannot load a copy of the program: ") + dlerror());
  base_ = reinterpret_cast<char *>(map->l_addr);
  if (keeps_file)
    return;

  for (const Elf64_Phdr &each : executable_.segments)
    if (each.p_type == PT_LOAD && each.p_filesz != 0)
      share_pages(each);
  require(ftruncate(descriptor, 0) == 0, "ftruncate");
  close(descriptor);
  // Backtraces, core files and debuggers that attach later find the symbols by this name.
  map->l_name = strdup(executable_.path.c_str());
}

// Maps the segment from the program's real file, keeping what the dynamic linker wrote.
void Image::share_pages(const Elf64_Phdr &segment) {
  char *start = base_ + page_start(segment.p_vaddr);
  const std::size_t size = base_ + segment.p_vaddr + segment.p_filesz - start;
  const int protection = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment.p_flags & PF_X ? PROT_EXEC : 0);
  auto *shared = static_cast<char *>(mmap(nullptr, size, protection, MAP_PRIVATE,
                                          executable_.descriptor, page_start(segment.p_offset)));
  require(shared != MAP_FAILED, "mmap");
  if (segment.p_flags & PF_W)
    for (std::size_t page = 0; page < size; page += page_size())
      if (std::memcmp(shared + page, start + page, page_size()) != 0)
        std::memcpy(shared + page, start + page, page_size());
  require(mremap(shared, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start, "mremap");
}

void Image::protect_relocated_data(int protection) {
  if (const Elf64_Phdr *range = executable_.segment(PT_GNU_RELRO)) {
    const std::size_t start = page_start(range->p_vaddr);
    const std::size_t end = page_start(range->p_vaddr + range->p_memsz);
    require(mprotect(base_ + start, end - start, protection) == 0, "mprotect");
  }
}

void Image::seal() { protect_relocated_data(PROT_READ); }

void Image::rebind_address(std::string_view symbol, char *target) {
  const auto [first, last] = executable_.imports.equal_range(symbol);
  for (auto each = first; each != last; ++each) {
    const char *address = target + each->second.addend;
    std::memcpy(base_ + each->second.place, &address, sizeof address);
  }
}

void *Image::own_variable(std::string_view symbol, void *storage) {
  const auto moved = executable_.moved_variables.find(symbol);
  if (moved != executable_.moved_variables.end())
    storage = base_ + moved->second.place;
  rebind(symbol, storage);
  return storage;
}

void Image::initialize_thread_locals() const {
  const Elf64_Phdr *initial = executable_.segment(PT_TLS);
  if (!initial || is_original())
    return;
  void *block = nullptr;
  const auto take_first = [](dl_phdr_info *program, std::size_t, void *result) {
    *static_cast<void **>(result) = program->dlpi_tls_data;
    return 1;
  };
  dl_iterate_phdr(take_first, &block);
  std::memcpy(block, base_ + initial->p_vaddr, initial->p_filesz);
}

void Image::run_constructors(int argc, char **argv) const {
  using Constructor = void(int, char **, char **);
  if (const std::size_t first = executable_.dynamic(DT_INIT))
    reinterpret_cast<Constructor *>(base_ + first)(argc, argv, environ);
  for (Constructor *each : functions<Constructor>(base_, executable_.dynamic(DT_INIT_ARRAY),
                                                  executable_.dynamic(DT_INIT_ARRAYSZ)))
    each(argc, argv, environ);
}

void Image::run_destructors() const {
  for (void (*each)() : std::views::reverse(functions<void()>(
           base_, executable_.dynamic(DT_FINI_ARRAY), executable_.dynamic(DT_FINI_ARRAYSZ))))
    each();
}

} // namespace weft::ranks
