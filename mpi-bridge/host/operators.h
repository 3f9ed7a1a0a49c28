// User-defined operators. MPICH owns the handles; Weft calls the functions itself. Any thread may
// call anything.
#pragma once

#include "host/newer_mpi.h"

#include <memory>

namespace weft::host {

// Exactly one of the functions is set.
struct UserOperator {
  MPI_User_function *function = nullptr;
  MPI_User_function_c *large_function = nullptr;
  MPIX_User_function_x *extended_function = nullptr;
  MPIX_Destructor_function *destructor = nullptr;
  void *extra_state = nullptr;
  bool commutes = false;

  // right = left op right, for at most INT_MAX items.
  void apply(const void *left, void *right, MPI_Count items, MPI_Datatype type) const;
};

// MPI_Op_create, in any of its forms.
int create_operator(const UserOperator &definition, MPI_Op *result);

// Null for an unknown handle. The operator stays usable while the pointer exists.
std::shared_ptr<const UserOperator> find_operator(MPI_Op handle);

// MPI_Op_free. The handle goes back to MPICH when the last collective that uses it is done.
int free_operator(MPI_Op *handle);

// right = left op right, by MPICH's own arithmetic.
void reduce_local(const void *left, void *right, MPI_Count items, MPI_Datatype type, MPI_Op op);

} // namespace weft::host
