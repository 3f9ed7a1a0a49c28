#include "executable.h"

#include "linkage.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <sys/mman.h>

namespace weft::ranks {
namespace {

#if defined(__x86_64__)
enum Relocation : Elf64_Word {
  Absolute = R_X86_64_64,
  GlobalData = R_X86_64_GLOB_DAT,
  JumpSlot = R_X86_64_JUMP_SLOT,
  Copy = R_X86_64_COPY,
  Ifunc = R_X86_64_IRELATIVE,
};
#elif defined(__aarch64__)
enum Relocation : Elf64_Word {
  Absolute = R_AARCH64_ABS64,
  GlobalData = R_AARCH64_GLOB_DAT,
  JumpSlot = R_AARCH64_JUMP_SLOT,
  Copy = R_AARCH64_COPY,
  Ifunc = R_AARCH64_IRELATIVE,
};
#else
#error "--ranks-as-threads knows the relocations of x86-64 and AArch64 only"
#endif

} // namespace

Executable::Executable() : descriptor(open("/proc/self/exe", O_RDONLY | O_CLOEXEC)) {
  const off_t size = lseek(descriptor, 0, SEEK_END);
  void *bytes = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  std::error_code error;
  path = std::filesystem::read_symlink("/proc/self/exe", error);
  if (bytes == MAP_FAILED || error)
    refuse("cannot read the program's own file, /proc/self/exe");
  file = {static_cast<const char *>(bytes), static_cast<std::size_t>(size)};

  const auto &header = *static_cast<const Elf64_Ehdr *>(bytes);
  segments = {reinterpret_cast<const Elf64_Phdr *>(&file[header.e_phoff]), header.e_phnum};
  if (header.e_type != ET_DYN)
    refuse(path + " is not position independent; link it with -pie");
  if (!segment(PT_INTERP))
    refuse("start the program itself, not through " + path);
  original = reinterpret_cast<char *>(_r_debug.r_map->l_addr);

  read_relocations(DT_RELA, DT_RELASZ);
  read_relocations(DT_JMPREL, DT_PLTRELSZ);
}

const Elf64_Phdr *Executable::segment(Elf64_Word type) const {
  const auto found = std::ranges::find(segments, type, &Elf64_Phdr::p_type);
  return found == segments.end() ? nullptr : &*found;
}

std::span<const Elf64_Dyn> Executable::dynamic_section() const {
  const Elf64_Phdr &section = *segment(PT_DYNAMIC);
  return {reinterpret_cast<const Elf64_Dyn *>(&file[section.p_offset]),
          section.p_filesz / sizeof(Elf64_Dyn)};
}

std::size_t Executable::dynamic(Elf64_Sxword tag) const {
  const auto entries = dynamic_section();
  const auto found = std::ranges::find(entries, tag, &Elf64_Dyn::d_tag);
  return found == entries.end() ? 0 : found->d_un.d_val;
}

bool Executable::contains(const void *address) const {
  const std::size_t place = static_cast<const char *>(address) - original;
  return std::ranges::any_of(segments, [&](const Elf64_Phdr &each) {
    return each.p_type == PT_LOAD && place - each.p_vaddr < each.p_memsz;
  });
}

void Executable::read_relocations(Elf64_Sxword table_tag, Elf64_Sxword size_tag) {
  const auto *symbols = reinterpret_cast<const Elf64_Sym *>(original + dynamic(DT_SYMTAB));
  const char *names = original + dynamic(DT_STRTAB);
  const auto *table = reinterpret_cast<const Elf64_Rela *>(original + dynamic(table_tag));
  for (const Elf64_Rela &entry : std::span(table, dynamic(size_tag) / sizeof(Elf64_Rela))) {
    const Elf64_Sym &symbol = symbols[ELF64_R_SYM(entry.r_info)];
    const char *name = names + symbol.st_name;
    switch (ELF64_R_TYPE(entry.r_info)) {
    case Absolute:
    case GlobalData:
    case JumpSlot:
      imports.emplace(name, Import{entry.r_offset, entry.r_addend});
      break;
    case Copy:
      moved_variables.emplace(name, MovedVariable{entry.r_offset, symbol.st_size});
      break;
    case Ifunc:
      has_ifuncs = true;
      break;
    default:
      break;
    }
  }
}

} // namespace weft::ranks
