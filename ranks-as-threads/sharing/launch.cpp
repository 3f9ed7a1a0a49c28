#include "sharing/launch.h"

#include "linkage.h"

#include <algorithm>
#include <cerrno>
#include <cstdint>
#include <cstring>
#include <fcntl.h>
#include <gnu/libc-version.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

std::size_t page_start(std::size_t place) { return place & ~(page_size - 1); }
std::size_t page_end(std::size_t place) { return page_start(place + page_size - 1); }

void require(bool success, const char *what) {
  if (!success)
    refuse("cannot map %s: %s", what, std::strerror(errno));
}

void map_segment(const char *path, int file, char *base, const Elf64_Phdr &segment) {
  const int protection = PROT_READ | (segment.p_flags & PF_W ? PROT_WRITE : 0) |
                         (segment.p_flags & PF_X ? PROT_EXEC : 0);
  const std::size_t start = page_start(segment.p_vaddr), end = segment.p_vaddr + segment.p_filesz;
  require(mmap(base + start, end - start, protection, MAP_PRIVATE | MAP_FIXED, file,
               page_start(segment.p_offset)) != MAP_FAILED,
          path);
  if (segment.p_memsz == segment.p_filesz)
    return;
  std::memset(base + end, 0, page_end(end) - end);
  const std::size_t zeros = page_end(segment.p_vaddr + segment.p_memsz) - page_end(end);
  require(mprotect(base + page_end(end), zeros, protection) == 0, path);
}

// The ends of the addresses that a loader has for its stack and its heap, which grow towards each
// other like a process's. They cannot be reserved, so they lie far from the kernel's other
// mappings.
std::pair<std::uintptr_t, std::uintptr_t> share_of(const LoaderPlan &plan) {
  constexpr std::uintptr_t lowest = std::uintptr_t{0x31} << 40, room = std::uintptr_t{1} << 44;
  const std::uintptr_t random = reinterpret_cast<std::uintptr_t>(&plan.bootstrap) & 0xffffff000;
  const std::uintptr_t size = page_start(room / (plan.bootstrap.origin.ranks + 1));
  const std::uintptr_t start = lowest + random + size * plan.number;
  return {start + page_size, start + size};
}

// Returns the top of a stack that grows as far as the limit of the moment allows.
char *map_stack(const LoaderPlan &plan, std::size_t size) {
  const std::uintptr_t top = share_of(plan).second;
  const int protection =
      PROT_READ | PROT_WRITE | (plan.bootstrap.has_executable_stack ? PROT_EXEC : 0);
  void *stack = mmap(reinterpret_cast<void *>(top - size), size, protection,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_GROWSDOWN | MAP_STACK, -1, 0);
  require(stack != MAP_FAILED, "a stack");
  return static_cast<char *>(stack) + size;
}

std::size_t bytes_of(char *const *strings) {
  std::size_t bytes = sizeof(char *);
  for (; *strings; ++strings)
    bytes += sizeof(char *) + std::strlen(*strings) + 1;
  return bytes;
}

// Fills a stack as the x86-64 psABI lays it out: words from the bottom, their strings above.
class StackWriter {
public:
  StackWriter(char *words, char *text)
      : words_(reinterpret_cast<std::uintptr_t *>(words)), text_(text) {}

  void add(std::uintptr_t word) { *words_++ = word; }
  void add(std::uintptr_t type, const void *value) {
    add(type);
    add(reinterpret_cast<std::uintptr_t>(value));
  }
  void add_strings(char *const *strings) {
    for (; *strings; ++strings) {
      add(reinterpret_cast<std::uintptr_t>(text_));
      text_ = stpcpy(text_, *strings) + 1;
    }
    add(0);
  }

private:
  std::uintptr_t *words_;
  char *text_;
};

// AT_RANDOM stays, and with it the guards of stacks and pointers that the control blocks hold.
void add_auxiliary(StackWriter &stack, const LoaderPlan &plan, const Mapping &loader) {
  const Mapping &program = plan.program ? *plan.program : loader;
  stack.add(AT_PHDR, program.segments.data());
  stack.add(AT_PHNUM, reinterpret_cast<void *>(program.segments.size()));
  stack.add(AT_ENTRY, program.entry);
  stack.add(AT_BASE, plan.program ? loader.base : nullptr);
  stack.add(plan.own_entry.a_type, reinterpret_cast<void *>(plan.own_entry.a_un.a_val));
  for (const Elf64_auxv_t *each = plan.bootstrap.auxiliary; each->a_type != AT_NULL; ++each)
    if (const auto type = each->a_type;
        type != AT_PHDR && type != AT_PHNUM && type != AT_ENTRY && type != AT_BASE)
      stack.add(type, reinterpret_cast<void *>(each->a_un.a_val));
  stack.add(AT_NULL, nullptr);
}

} // namespace

Mapping::Mapping(const char *path) {
  const int file = open(path, O_RDONLY | O_CLOEXEC);
  alignas(Elf64_Ehdr) char start[page_size];
  require(file >= 0 && pread(file, start, sizeof start, 0) > 0, path);
  const auto &header = *reinterpret_cast<Elf64_Ehdr *>(start);
  const std::span listed(reinterpret_cast<Elf64_Phdr *>(start + header.e_phoff), header.e_phnum);

  std::size_t size = 0;
  for (const Elf64_Phdr &each : listed)
    if (each.p_type == PT_LOAD)
      size = std::max(size, each.p_vaddr + each.p_memsz);
  base = static_cast<char *>(mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  require(base != MAP_FAILED, path);
  for (const Elf64_Phdr &each : listed)
    if (each.p_type == PT_LOAD)
      map_segment(path, file, base, each);
  close(file);
  entry = base + header.e_entry;
  segments = {reinterpret_cast<Elf64_Phdr *>(base + header.e_phoff), header.e_phnum};
}

Loader::Loader(const LoaderPlan &plan) {
  const Mapping loader(plan.bootstrap.interpreter);
  // The words take at most this much, and so do the strings.
  const std::size_t half =
      (bytes_of(plan.arguments) + bytes_of(plan.environment) + 1024 + 15) & ~std::size_t{15};
  entry = loader.entry;
  lowest_free = share_of(plan).first;
  stack = map_stack(plan, page_end(2 * half) + 32 * page_size) - 2 * half;

  StackWriter writer(stack, stack + half);
  std::size_t count = 0;
  while (plan.arguments[count])
    ++count;
  writer.add(count);
  writer.add_strings(plan.arguments);
  writer.add_strings(plan.environment);
  add_auxiliary(writer, plan, loader);
}

void Loader::enter() const {
  asm volatile("mov %0, %%rsp; xor %%edx, %%edx; xor %%ebp, %%ebp; jmp *%1"
               :
               : "D"(stack), "a"(entry)
               : "memory");
  __builtin_unreachable();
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

void show_to_debuggers(const Bootstrap &bootstrap, r_debug &libraries) {
  if (strverscmp(gnu_get_libc_version(), "2.35") < 0)
    return;
  libraries.r_version = bootstrap.debugger->r_version = 2;
  auto *const own = reinterpret_cast<DebuggerList *>(&libraries);
  auto *last = reinterpret_cast<DebuggerList *>(bootstrap.debugger);
  for (DebuggerList *next = nullptr; !last->next.compare_exchange_strong(next, own); next = nullptr)
    last = next;
}

} // namespace weft::ranks
