// The objects that have attributes or error handlers. All of their handles but a file's are int, so
// their callbacks have the same types.
#pragma once

#include <cstdint>

namespace weft {

enum class ObjectKind : std::uint8_t { Communicator, Window, Datatype, File, Session };

constexpr const char *plural_of(ObjectKind kind) {
  switch (kind) {
  case ObjectKind::Communicator:
    return "communicators";
  case ObjectKind::Window:
    return "windows";
  case ObjectKind::Datatype:
    return "datatypes";
  case ObjectKind::File:
    return "files";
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
  case ObjectKind::File:
    return "MPI_File";
  default:
    return "MPI_Session";
  }
}

} // namespace weft
