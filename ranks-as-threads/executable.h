// What the running program's ELF file says. Addresses are relative to where an image is loaded.

#pragma once

#include <cstddef>
#include <link.h>
#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

namespace weft::ranks {

class Executable {
public:
  // A word that the dynamic linker fills with a library symbol's address, plus `addend`.
  struct Import {
    std::size_t place;
    std::ptrdiff_t addend;
  };
  // A library's variable that was moved into the program, for code compiled without -fPIC.
  struct MovedVariable {
    std::size_t place, size;
  };

  Executable();
  Executable(const Executable &) = delete;

  const Elf64_Phdr *segment(Elf64_Word type) const;
  std::span<const Elf64_Dyn> dynamic_section() const;
  // Zero if the tag is absent.
  std::size_t dynamic(Elf64_Sxword tag) const;
  bool contains(const void *address) const;

  int descriptor;
  std::string path;
  std::span<const char> file;
  std::span<const Elf64_Phdr> segments;
  char *original = nullptr; // where the kernel loaded it
  std::unordered_multimap<std::string_view, Import> imports;
  std::unordered_map<std::string_view, MovedVariable> moved_variables;
  bool has_ifuncs = false;

private:
  void read_relocations(Elf64_Sxword table_tag, Elf64_Sxword size_tag);
};

} // namespace weft::ranks
