// The file in which a site or a user gives hints to all programs, with a key and a value on each
// line.
#pragma once

#include <map>
#include <string>

namespace weft::io {

struct HintLine {
  std::string value;
  std::string place; // file and line
};

// By key, in lower case. As in ROMIO, a key's first line counts. Warns of what it cannot read.
std::map<std::string, HintLine> read_hints_file();

} // namespace weft::io
