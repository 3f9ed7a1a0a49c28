// The objects that have attributes and error handlers. Both kinds of handle are int, so their
// callbacks have the same types.
#pragma once

#include <cstdint>

namespace weft {

enum class ObjectKind : std::uint8_t { Communicator, Window };

constexpr const char *plural_of(ObjectKind kind) {
  return kind == ObjectKind::Window ? "windows" : "communicators";
}

} // namespace weft
