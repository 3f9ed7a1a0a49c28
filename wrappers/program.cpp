#include "program.h"

#include <algorithm>
#include <cstdlib>
#include <elf.h>
#include <fstream>
#include <sstream>
#include <unistd.h>

namespace weft {
namespace {

std::string findOnPath(const std::string &name) {
  const char *path = std::getenv("PATH");
  std::istringstream directories(path && name.find('/') == std::string::npos ? path : "");
  for (std::string file; std::getline(directories, file, ':');)
    if (file.append(file.empty() ? "" : "/").append(name); access(file.c_str(), X_OK) == 0)
      return file;
  return name;
}

std::string interpreterOf(const std::string &path) {
  char start[256] = {};
  std::ifstream(path).get(start, sizeof start);
  if (!std::string_view(start).starts_with("#!"))
    return path;
  std::string interpreter, argument;
  std::istringstream(start + 2) >> interpreter >> argument;
  const bool searches = interpreter.ends_with("/env") && !argument.starts_with('-');
  return searches ? findOnPath(argument) : interpreter;
}

class ElfFile {
public:
  explicit ElfFile(const std::string &path) : file(path, std::ios::binary | std::ios::ate) {
    size = file ? static_cast<std::size_t>(file.tellg()) : 0;
  }

  /// Empty unless the file has them all.
  template <class T> std::vector<T> read(std::size_t offset, std::size_t count) {
    if (offset > size || count > (size - offset) / sizeof(T))
      return {};
    std::vector<T> items(count);
    file.seekg(offset).read(reinterpret_cast<char *>(items.data()), count * sizeof(T));
    return items;
  }
  template <class T> std::vector<T> read(const Elf64_Shdr &section) {
    return read<T>(section.sh_offset, section.sh_size / sizeof(T));
  }

private:
  std::ifstream file;
  std::size_t size;
};

std::string_view nameAt(const std::vector<char> &names, std::size_t offset) {
  return offset < names.size() && names.back() == '\0' ? &names[offset] : "";
}

} // namespace

Program::Program(const std::string &name) : file(findOnPath(name)), path(interpreterOf(file)) {
  ElfFile elf(path);
  const auto headers = elf.read<Elf64_Ehdr>(0, 1);
  if (headers.empty() ||
      std::string_view(reinterpret_cast<const char *>(headers[0].e_ident), SELFMAG) != ELFMAG)
    return;
  const Elf64_Ehdr &header = headers[0];
  isStatic = std::ranges::count(elf.read<Elf64_Phdr>(header.e_phoff, header.e_phnum), PT_INTERP,
                                &Elf64_Phdr::p_type) == 0;

  const auto sections = elf.read<Elf64_Shdr>(header.e_shoff, header.e_shnum);
  const auto namesOf = [&](const Elf64_Shdr &section) {
    return section.sh_link < sections.size() ? elf.read<char>(sections[section.sh_link])
                                             : std::vector<char>();
  };
  for (const Elf64_Shdr &section : sections) {
    if (section.sh_type == SHT_DYNAMIC) {
      const auto names = namesOf(section);
      for (const Elf64_Dyn &entry : elf.read<Elf64_Dyn>(section))
        if (entry.d_tag == DT_NEEDED)
          libraries.emplace_back(nameAt(names, entry.d_un.d_val));
    } else if (section.sh_type == SHT_SYMTAB && !needs("libmpi")) {
      const auto names = namesOf(section);
      holdsMpi = std::ranges::any_of(elf.read<Elf64_Sym>(section), [&](const Elf64_Sym &symbol) {
        return symbol.st_shndx != SHN_UNDEF && nameAt(names, symbol.st_name) == "PMPI_Init";
      });
    }
  }
}

bool Program::needs(std::string_view prefix) const {
  return std::ranges::any_of(libraries, [&](const auto &each) { return each.starts_with(prefix); });
}

bool Program::hasOtherAbi() const {
  return needs("libmpi_abi") || (needs("libmpi.so.") && !needs("libmpi.so.12"));
}

} // namespace weft
