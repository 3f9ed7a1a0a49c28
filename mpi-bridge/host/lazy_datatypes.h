// Datatypes that exist in Weft alone until a call into MPICH needs them, because making one there
// takes microseconds. They have handles of Weft's. Any thread may call anything.
//
// Only plain cases are lazy. MPICH gets the rest at once: mistakes, which it reports, and whatever
// is empty or has a negative extent, where the bounds are a matter of its habits.
#pragma once

#include "base/integers.h"
#include "host/datatypes.h"

#include <span>

namespace weft::host {

// An argument of a constructor: one number, or an array of them.
struct TypeArgument {
  TypeArgument(MPI_Count number) : value(number) {}
  TypeArgument(IntegerArray array, MPI_Count its_length)
      : is_array(true), values(array), length(its_length) {}

  MPI_Count value = 0;
  bool is_array = false;
  IntegerArray values;
  MPI_Count length = 0;
};

// Takes what the constructor of that combiner takes. False if MPICH is to make the type.
bool define_lazy_type(int combiner, std::initializer_list<TypeArgument> arguments,
                      std::span<const MPI_Datatype> parts, MPI_Datatype *result) noexcept;

// Null unless the handle is a lazy type and committed.
TypeDefinition::Ref committed_lazy_type(MPI_Datatype handle);

// MPI_Type_free, for a handle that is_lazy_type().
int free_lazy_type(MPI_Datatype *handle);

} // namespace weft::host
