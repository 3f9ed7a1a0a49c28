#include "info/protocol_table.h"

#include "base/error.h"
#include "shm/protocols.h"

#include <cstdio>

namespace weft {
namespace {

// The names follow the values of the enumerators.
template <class Enum, class... Names> const char *name_among(Enum value, Names... names) {
  return std::array<const char *, sizeof...(names)>{names...}.at(static_cast<std::size_t>(value));
}

std::string size_text(std::size_t size) {
  return size % 1024 == 0 ? format("%zu KiB", size / 1024) : format("%zu B", size);
}

std::string pieces_text(Pieces pieces) {
  if (pieces.first == pieces.longest)
    return pieces.first == 0 ? "-" : size_text(pieces.first);
  return size_text(pieces.first) + " to " + size_text(pieces.longest);
}

} // namespace

void print_protocol_table() {
  constexpr const char *row = "%-17s%-15s%-12s%-9s%-17s%-10s%s\n";
  std::printf(row, "occasion", "distance", "layout", "up to", "protocol", "stores", "pieces");
  for (const ProtocolRule &rule : protocol_rules)
    std::printf(
        row,
        name_among(rule.occasion, "", "send", "synchronous send", "any send", "match", "", "", "",
                   "direct copy"),
        name_among(rule.distance, "", "address space", "other process", "node", "network", "", "",
                   "any"),
        name_among(rule.packing, "", "contiguous", "gaps", "any"),
        rule.longest == SIZE_MAX ? "any" : size_text(rule.longest).c_str(),
        name_among(rule.protocol, "inline", "eager", "pipelined", "attached", "RTS with data",
                   "RTS", "sender writes", "streamed", "receiver reads", "both copy", "transport"),
        rule.distance >= Distance::Network ? "-" : name_among(rule.stores, "cached", "measured"),
        pieces_text(rule.pieces).c_str());
}

} // namespace weft
