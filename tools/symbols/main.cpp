// weft-symbols: says where a program has called from.
//
// Standard input is the text of a process's /proc/PID/maps, an empty line, and then a line of
// hexadecimal addresses for each backtrace. For each it prints a line with the innermost place that
// is the program's own: "solver.c:49", or "main (app+0x11a9)" without debug information, or
// nothing.

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cxxabi.h>
#include <elfutils/libdwfl.h>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <string>

namespace {

struct Mapping {
  Dwarf_Addr start;
  Dwarf_Addr base; // of the file's first byte
  std::string path;
};

std::string name_of(const std::string &path) { return std::filesystem::path(path).filename(); }

bool is_runtime(const std::string &path) {
  return std::ranges::any_of(std::array{"libweft", "libmpi.", "libmpich", "libmpifort", "libmpicxx",
                                        "libomp.", "libgomp", "libiomp", "libc.so", "libgcc_s",
                                        "libstdc++", "libgfortran", "libucs", "ld-linux"},
                             [&](const char *start) { return name_of(path).starts_with(start); });
}

// By their ends.
std::map<Dwarf_Addr, Mapping> read_mappings() {
  std::map<Dwarf_Addr, Mapping> mappings;
  Dwarf_Addr base = 0;
  for (std::string line; std::getline(std::cin, line) && !line.empty();) {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    Dwarf_Addr offset = 0;
    char dash = 0;
    std::string permissions;
    std::istringstream(line) >> std::hex >> start >> dash >> end >> permissions >> offset;
    const std::size_t path = line.find('/');
    if (path == std::string::npos)
      continue;
    // The second segment of a small file may map its first page again.
    const bool continues = !mappings.empty() && mappings.rbegin()->first == start &&
                           mappings.rbegin()->second.path == line.substr(path) &&
                           start - base <= 0x1000;
    base = offset == 0 && !continues ? start : base;
    mappings[end] = {start, base, line.substr(path)};
  }
  return mappings;
}

// Read once, however many ranks have a copy of it.
class ElfFile {
public:
  explicit ElfFile(const std::string &path) : name_(name_of(path)) {
    static constexpr Dwfl_Callbacks callbacks{nullptr, dwfl_standard_find_debuginfo,
                                              dwfl_offline_section_address, nullptr};
    // It lasts as long as the program.
    Dwfl *const session = dwfl_begin(&callbacks);
    module_ = dwfl_report_elf(session, name_.c_str(), path.c_str(), -1, 0, false);
    dwfl_report_end(session, nullptr, nullptr);
    if (module_ != nullptr)
      dwfl_module_info(module_, nullptr, &start_, nullptr, nullptr, nullptr, nullptr, nullptr);
  }

  // Empty without debug information.
  [[nodiscard]] std::string line_at(Dwarf_Addr offset) const {
    int number = 0;
    Dwfl_Line *const line = dwfl_module_getsrc(module_, start_ + offset);
    const char *file = dwfl_lineinfo(line, nullptr, &number, nullptr, nullptr, nullptr);
    return file != nullptr && number != 0 ? name_of(file) + ":" + std::to_string(number) : "";
  }

  [[nodiscard]] std::string function_at(Dwarf_Addr offset) const {
    const char *symbol = dwfl_module_addrname(module_, start_ + offset);
    std::ostringstream text;
    if (symbol == nullptr) {
      text << name_ << "+0x" << std::hex << offset;
      return text.str();
    }
    const std::unique_ptr<char, decltype(&std::free)> plain(
        abi::__cxa_demangle(symbol, nullptr, nullptr, nullptr), std::free);
    const std::string function = plain != nullptr ? plain.get() : symbol;
    // The offset tells two calls in one function apart.
    text << function.substr(0, function.find('(', 1)) << " (" << name_ << "+0x" << std::hex
         << offset << ")";
    return text.str();
  }

private:
  std::string name_;
  Dwfl_Module *module_ = nullptr;
  Dwarf_Addr start_ = 0;
};

} // namespace

int main() {
  const std::map<Dwarf_Addr, Mapping> mappings = read_mappings();
  std::map<std::string, ElfFile> files;
  for (std::string backtrace; std::getline(std::cin, backtrace);) {
    std::istringstream addresses(backtrace);
    std::string line;
    std::string function;
    for (Dwarf_Addr address = 0; line.empty() && addresses >> std::hex >> address;) {
      const auto found = mappings.upper_bound(address);
      if (found == mappings.end() || address < found->second.start ||
          is_runtime(found->second.path))
        continue;
      const Mapping &mapping = found->second;
      const ElfFile &file = files.try_emplace(mapping.path, mapping.path).first->second;
      line = file.line_at(address - mapping.base);
      function = function.empty() ? file.function_at(address - mapping.base) : function;
    }
    std::cout << (line.empty() ? function : line) << '\n';
  }
}
