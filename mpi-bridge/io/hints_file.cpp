#include "io/hints_file.h"

#include "base/error.h"
#include "comm/program.h"

#include <algorithm>
#include <fstream>
#include <sstream>
#include <system_error>

namespace weft::io {
namespace {

constexpr std::size_t hints_file_limit = 64 << 10;

// Empty, after a warning, unless it is a text of a sensible size.
std::string hints_text(std::ifstream &file, const char *name) {
  std::string text(hints_file_limit + 1, '\0');
  text.resize(file.read(text.data(), std::ssize(text)).gcount());
  if (file.bad() || text.size() > hints_file_limit || text.find('\0') != std::string::npos) {
    warn("%s is ignored: hints must be a file of at most 64 KiB in ASCII or UTF-8", name);
    return "";
  }
  if (text.starts_with("\xef\xbb\xbf"))
    text.erase(0, 3);
  if (text.find('\n') == std::string::npos)
    std::ranges::replace(text, '\r', '\n');
  return text;
}

// Adds a line's hint. False if it is neither that nor empty.
bool add_hint(std::string line, const std::string &place, std::map<std::string, HintLine> &hints) {
  line.erase(std::min(line.find('#'), line.size()));
  std::erase_if(line, [](char each) { return each == '"' || each == '\''; });
  // People also put a sign between the key and the value.
  std::ranges::replace(line, '=', ' ');
  std::istringstream words(line);
  std::string key;
  std::string value;
  if (!(words >> key))
    return true;
  if (key.ends_with(':'))
    key.pop_back();
  std::ranges::transform(key, key.begin(), [](unsigned char each) { return std::tolower(each); });
  if (std::string more;
      !(words >> value) || words >> more ||
      key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_-.") != std::string::npos)
    return false;
  hints.try_emplace(key, HintLine{value, place});
  return true;
}

} // namespace

std::map<std::string, HintLine> read_hints_file() {
  const char *name = getenv_for_caller("ROMIO_HINTS");
  std::ifstream file;
  if (name != nullptr && *name != '\0') {
    file.open(name);
    if (!file.is_open())
      warn("cannot read '%s', which ROMIO_HINTS names: %s", name,
           std::generic_category().message(errno).c_str());
  }
  if (!file.is_open()) {
    name = "/etc/romio-hints";
    file.open(name);
  }
  std::map<std::string, HintLine> hints;
  if (!file.is_open())
    return hints;
  std::istringstream text(hints_text(file, name));
  int number = 0;
  for (std::string line; std::getline(text, line);)
    if (const std::string place = format("%s:%d", name, ++number); !add_hint(line, place, hints))
      warn("%s is ignored: a line must hold a key and a value, with spaces between them",
           place.c_str());
  return hints;
}

} // namespace weft::io
