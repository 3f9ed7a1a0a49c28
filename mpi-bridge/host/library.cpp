#include "host/library.h"

#include "host/mpich.h"

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <span>

namespace weft::host {
namespace {

// The word after `label`, or nothing.
std::string word_after(std::string_view text, std::string_view label) {
  const std::size_t found = text.find(label);
  if (found == std::string_view::npos)
    return {};
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t:", found + label.size())));
  return std::string(text.substr(0, text.find_first_of(" \t\n")));
}

Library identify_library() {
  std::string text(MPI_MAX_LIBRARY_VERSION_STRING, '\0');
  int length = 0;
  mpich.Get_library_version(text.data(), &length);
  text.resize(text.find('\0'));
  if (text.starts_with("Intel"))
    return {"Intel MPI", word_after(text, "MPI Library"), ""};
  // The others start with "NAME Version:", and have a line "NAME Device:".
  return {text.substr(0, text.find(' ')), word_after(text, " Version"),
          word_after(text, " Device")};
}

} // namespace

const Library &library() {
  static const Library &loaded = *new Library(identify_library());
  return loaded;
}

bool library_holds_text(std::string_view text) {
  Dl_info found{};
  dladdr(reinterpret_cast<void *>(mpich.Get_library_version.pointer), &found);
  const auto *const base = static_cast<const char *>(found.dli_fbase);
  const auto &header = *reinterpret_cast<const ElfW(Ehdr) *>(base);
  const std::span segments(reinterpret_cast<const ElfW(Phdr) *>(base + header.e_phoff),
                           header.e_phnum);
  return std::ranges::any_of(segments, [&](const auto &each) {
    return each.p_type == PT_LOAD && (each.p_flags & PF_W) == 0 &&
           memmem(base + each.p_vaddr, each.p_filesz, text.data(), text.size()) != nullptr;
  });
}

} // namespace weft::host
