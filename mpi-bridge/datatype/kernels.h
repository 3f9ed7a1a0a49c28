// Vectorized loops for MPI's predefined operators.
#pragma once

#include <array>
#include <cstddef>
#include <mpi.h>

namespace weft {

// out[i] = left[i] op right[i], on packed items of any alignment. `out` may equal either input.
using Kernel = void (*)(std::byte *out, const std::byte *left, const std::byte *right,
                        std::size_t items);

struct Arithmetic {
  bool defined = false;    // whether the operator applies to the type
  Kernel kernel = nullptr; // null for floating point of 16 bits, which is left to the host
};

constexpr bool is_predefined_reduction(MPI_Op op) { return op >= MPI_MAX && op <= MPI_MAXLOC; }

// What each predefined reduction does with one type.
struct Operators {
  const Arithmetic &operator[](MPI_Op op) const { return entries[op - MPI_MAX]; }

  std::array<Arithmetic, MPI_MAXLOC - MPI_MAX + 1> entries{};
};

// None is defined unless the type is a named one.
const Operators &operators_for(MPI_Datatype type);

// Takes a predefined reduction.
const char *operator_name(MPI_Op op);

} // namespace weft
