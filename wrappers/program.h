// What weft-bind can tell of a program from its file.

#ifndef WEFT_WRAPPERS_PROGRAM_H
#define WEFT_WRAPPERS_PROGRAM_H

#include <string>
#include <string_view>
#include <vector>

namespace weft {

struct Program {
  /// Finds `name` as execvp does, and then the interpreter of a script. Whatever is not a readable
  /// ELF file passes for an ordinary program without libraries.
  explicit Program(const std::string &name);

  /// Whether it names a library whose name starts with `prefix`.
  [[nodiscard]] bool needs(std::string_view prefix) const;

  [[nodiscard]] bool hasOtherAbi() const;

  std::string file; ///< What `name` leads to.
  std::string path; ///< The same, or its interpreter.
  bool isStatic = false;
  bool holdsMpi = false;
  std::vector<std::string> libraries;
};

} // namespace weft

#endif
