// Vectorized loops for MPI's predefined operators.
#pragma once

#include "datatype/datatype.h"

namespace weft {

// out[i] = left[i] op right[i], on packed items of any alignment. `out` may equal either input.
using Kernel = void (*)(std::byte *out, const std::byte *left, const std::byte *right,
                        std::size_t items);

struct Arithmetic {
  bool defined = false;    // whether the operator applies to the type
  Kernel kernel = nullptr; // null for the rare types that are left to MPICH
};

constexpr bool is_predefined_reduction(MPI_Op op) { return op >= MPI_MAX && op <= MPI_MAXLOC; }

// Both take a predefined reduction.
Arithmetic arithmetic_of(MPI_Op op, const Datatype &type);
const char *operator_name(MPI_Op op);

} // namespace weft
