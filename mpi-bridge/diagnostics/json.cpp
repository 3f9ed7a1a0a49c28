#include "diagnostics/json.h"

#include "base/error.h"

#include <bit>
#include <cstdlib>

namespace weft {
namespace {

// Of the UTF-8 sequence of several bytes that the text starts with, or 0 if it starts with none.
std::size_t sequence_length(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  const auto length = static_cast<std::size_t>(std::countl_one(lead));
  if (length < 2 || length > 4 || length > text.size())
    return 0;
  char32_t point = lead & (0x7fU >> length);
  for (const unsigned char next : text.substr(1, length - 1)) {
    if (std::countl_one(next) != 1)
      return 0;
    point = point << 6 | (next & 0x3fU);
  }
  const std::size_t shortest = point < 0x80 ? 1 : point < 0x800 ? 2 : point < 0x10000 ? 3 : 4;
  const bool is_surrogate = point >= 0xd800 && point <= 0xdfff;
  return length == shortest && !is_surrogate && point <= 0x10ffff ? length : 0;
}

} // namespace

std::string json_string(std::string_view text) {
  std::string quoted = "\"";
  for (std::size_t taken = 0; !text.empty(); text.remove_prefix(std::max<std::size_t>(taken, 1))) {
    const auto byte = static_cast<unsigned char>(text.front());
    taken = sequence_length(text);
    if (taken != 0)
      quoted += text.substr(0, taken);
    else if (byte >= 0x80)
      quoted += "\\ufffd";
    else if (byte < 0x20 || byte == '"' || byte == '\\')
      quoted += format("\\u%04x", byte);
    else
      quoted += text.front();
  }
  return quoted + '"';
}

std::string json_thousandths(long long thousandths) {
  return format("%s%lld.%03lld", thousandths < 0 ? "-" : "", std::abs(thousandths) / 1000,
                std::abs(thousandths) % 1000);
}

} // namespace weft
