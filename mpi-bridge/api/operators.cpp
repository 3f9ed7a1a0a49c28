// User-defined operators.

#include "host/operators.h"
#include "api_functions.h"

namespace weft::api {

int Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op) {
  return host::create_operator({.function = user_fn, .commutes = commute != 0}, op);
}

int Op_create_c(MPI_User_function_c *user_fn, int commute, MPI_Op *op) {
  return host::create_operator({.large_function = user_fn, .commutes = commute != 0}, op);
}

int X_Op_create_x(MPIX_User_function_x *user_fn_x, MPIX_Destructor_function *destructor_fn,
                  int commute, void *extra_state, MPI_Op *op) {
  return host::create_operator({.extended_function = user_fn_x,
                                .destructor = destructor_fn,
                                .extra_state = extra_state,
                                .commutes = commute != 0},
                               op);
}

int Op_free(MPI_Op *op) { return host::free_operator(op); }

} // namespace weft::api
