// The objects that have attributes or error handlers. All of their handles are int, so their
// callbacks have the same types.
#pragma once

#include <cstdint>

namespace weft {

enum class ObjectKind : std::uint8_t { Communicator, Window, Datatype, Session };

constexpr const char *plural_of(ObjectKind kind) {
  switch (kind) {
  case ObjectKind::Communicator:
    return "communicators";
  case ObjectKind::Window:
    return "windows";
  case ObjectKind::Datatype:
    return "datatypes";
  default:
    return "sessions";
  }
}

// As in MPI_Comm_create_errhandler.
constexpr const char *prefix_of(ObjectKind kind) {
  switch (kind) {
  case ObjectKind::Communicator:
    return "MPI_Comm";
  case ObjectKind::Window:
    return "MPI_Win";
  case ObjectKind::Datatype:
    return "MPI_Type";
  default:
    return "MPI_Session";
  }
}

} // namespace weft
