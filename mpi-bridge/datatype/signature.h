// A buffer's sequence of basic types.
#pragma once

#include "datatype/buffer.h"

#include <functional>

namespace weft {

// How often a part of a type occurs in it.
MPI_Count occurrences(const host::TypeDefinition &type, std::size_t index);

// Calls visit(named type, number of values) for `count` items, in the order of their packed bytes.
// A pair such as MPI_DOUBLE_INT comes as its two members.
using ValueVisitor = std::function<void(MPI_Datatype, MPI_Count)>;
void for_each_basic_run(const Datatype &type, MPI_Count count, const ValueVisitor &visit);

// A digest of the sequence, which ranks can compare.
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
