// A digest of a buffer's sequence of basic types, which ranks can compare.
#pragma once

#include "datatype/buffer.h"

namespace weft {

struct Signature {
  static Signature of(const Buffer &buffer);

  // MPI_BYTE and MPI_PACKED match whatever has as many bytes.
  bool matches(const Signature &other) const {
    return bytes == other.bytes && (untyped || other.untyped || digest == other.digest);
  }
  // Such as "4 × MPI_INT (16 bytes)".
  std::string describe() const;

  std::uint64_t bytes = 0;
  std::uint64_t elements = 0;
  std::uint64_t digest = 0;
  MPI_Datatype element = MPI_DATATYPE_NULL; // if all are the same
  bool untyped = false;
};

} // namespace weft
