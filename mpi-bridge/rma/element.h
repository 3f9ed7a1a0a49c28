// The predefined datatype that another one consists of, to which accumulates apply.
#pragma once

#include "base/error.h"
#include "datatype/datatype.h"

namespace weft::rma {

// In bytes, with any padding inside.
inline constexpr std::size_t largest_element = 32;

// For a type that is not empty. Throws MPI_ERR_TYPE for a mixture.
WEFT_INLINE const Datatype &element_of(const Datatype &type) {
  if (type.basic == MPI_DATATYPE_NULL) [[unlikely]]
    fail(MPI_ERR_TYPE,
         "the datatype consists of several predefined types, but an accumulate takes one");
  return type.basic == type.handle ? type : Datatype::of(type.basic);
}

// Throws MPI_ERR_TYPE unless data of type `other` may stand for a target's elements.
void check_same_element(const Datatype &element, const Datatype &other, const char *role);

// Throws MPI_ERR_TYPE unless MPI_Compare_and_swap takes the predefined type.
void check_comparable(const Datatype &type);

} // namespace weft::rma
