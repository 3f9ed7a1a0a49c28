// MPICH's datatypes: how their handles are numbered, and how each was defined. Any thread may call
// anything.
#pragma once

#include "host/native_datatypes.h"

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

namespace weft::host {

// The call that made a datatype, with the definitions of the types that it was given. It outlives
// the handles, and never changes.
struct TypeDefinition {
  using Ref = std::shared_ptr<const TypeDefinition>;

  bool is_predefined() const { return predefined != MPI_DATATYPE_NULL; }
  // Sets `basic` from the parts.
  void find_basic_type();

  // MPI_COMBINER_*. A pair such as MPI_DOUBLE_INT counts as a struct, and any other predefined type
  // as named.
  int combiner = MPI_COMBINER_NAMED;
  MPI_Datatype predefined = MPI_DATATYPE_NULL; // its own handle, if it is predefined
  // The named type of all its data, with the same handle in every process; null for a mixture.
  MPI_Datatype basic = MPI_DATATYPE_NULL;
  MPI_Count size = 0;
  MPI_Count lower_bound = 0;
  MPI_Count extent = 0;
  // Known only for lazy types and their parts.
  MPI_Count true_lower_bound = 0;
  MPI_Count true_extent = 0;
  MPI_Count alignment = 1;
  // The constructor's numbers in the order of its parameters, with the arrays written out.
  std::vector<MPI_Count> arguments;
  std::vector<Ref> parts;
};

bool operator==(const TypeDefinition &left, const TypeDefinition &right);

// Throws MPI_ERR_TYPE unless the handle is a committed datatype.
TypeDefinition::Ref definition_of(MPI_Datatype handle);

// MPI_Type_free. The handle may stay in use: MPI_Type_get_contents hands out copies of one value.
int free_datatype(MPI_Datatype *handle);

std::string datatype_name(MPI_Datatype handle);

// Most predefined types are built in, and have a number of their own below this limit.
inline constexpr std::uint32_t builtin_type_limit = 128;
constexpr std::uint32_t builtin_type_number(MPI_Datatype handle) {
  return handle & (builtin_type_limit - 1);
}
constexpr bool is_builtin_type(MPI_Datatype handle) { return (handle & 0xfc000000) == 0x4c000000; }
// Empty if there is no such type.
std::string builtin_type_name(std::uint32_t number);

// The other types have a slot of their own. What is no datatype gets the limit.
inline constexpr std::uint32_t lazy_type_limit = 1U << 22;
inline constexpr std::uint32_t type_slot_limit = 2 * handle_index_limit + lazy_type_limit;
constexpr std::uint32_t type_slot(MPI_Datatype handle) {
  if (is_lazy_type(handle))
    return std::min(2 * handle_index_limit + (handle & (handle_index_limit - 1)), type_slot_limit);
  // Directly and indirectly allocated handles differ in bit 30, and each count from 0.
  return (handle & 0xbc000000) == 0x8c000000
             ? (handle & (handle_index_limit - 1)) * 2 + (handle >> 30 & 1)
             : type_slot_limit;
}

} // namespace weft::host
