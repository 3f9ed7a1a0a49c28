// User-defined operators. MPICH makes the handle, and Weft notes the function behind it.
#include "api_functions.h"
#include "datatype/user_operator.h"
#include "host/mpich.h"

namespace weft::api {
namespace {

int remember(int code, const MPI_Op *op, const UserOperator &definition) {
  if (code == MPI_SUCCESS)
    remember_operator(*op, definition);
  return code;
}

} // namespace

int Op_create(MPI_User_function *user_fn, int commute, MPI_Op *op) {
  return remember(mpich.Op_create(user_fn, commute, op), op,
                  {.function = user_fn, .commutes = commute != 0});
}

int Op_create_c(MPI_User_function_c *user_fn, int commute, MPI_Op *op) {
  return remember(mpich.Op_create_c(user_fn, commute, op), op,
                  {.large_function = user_fn, .commutes = commute != 0});
}

int X_Op_create_x(MPIX_User_function_x *user_fn_x, MPIX_Destructor_function *destructor_fn,
                  int commute, void *extra_state, MPI_Op *op) {
  return remember(
      mpich.X_Op_create_x(user_fn_x, destructor_fn, commute, extra_state, op), op,
      {.extended_function = user_fn_x, .extra_state = extra_state, .commutes = commute != 0});
}

int Op_free(MPI_Op *op) { return free_operator(op); }

} // namespace weft::api
