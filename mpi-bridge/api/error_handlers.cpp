// Making, setting and calling error handlers.

#include "api/comm_arguments.h"

namespace weft::api {

int Comm_create_errhandler(MPI_Comm_errhandler_function *comm_errhandler_fn,
                           MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = handler_for(ObjectKind::Communicator, comm_errhandler_fn);
  return MPI_SUCCESS;
}

int Win_create_errhandler(MPI_Win_errhandler_function *win_errhandler_fn,
                          MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = handler_for(ObjectKind::Window, win_errhandler_fn);
  return MPI_SUCCESS;
}

int Errhandler_free(MPI_Errhandler *errhandler) {
  if (errhandler == nullptr || !is_lasting_handler(*errhandler))
    return mpich.Errhandler_free(errhandler);
  *errhandler = MPI_ERRHANDLER_NULL;
  return MPI_SUCCESS;
}

int Comm_set_errhandler(MPI_Comm comm, MPI_Errhandler errhandler) {
  return route_by_comm(
      comm,
      [&](Comm &found) {
        found.error_handler = checked_handler(ObjectKind::Communicator, errhandler);
      },
      [&](MPI_Comm meant) { return set_process_handler(meant, errhandler); });
}

int Comm_get_errhandler(MPI_Comm comm, MPI_Errhandler *errhandler) {
  return route_by_comm(
      comm, [&](const Comm &found) { required(errhandler, "errhandler") = handler_of(found); },
      [&](MPI_Comm meant) { return get_process_handler(meant, errhandler); });
}

int Comm_call_errhandler(MPI_Comm comm, int errorcode) {
  return route_by_comm(
      comm,
      [&](const Comm &found) {
        call_handler({handler_of(found), found.handle}, current_call, errorcode);
      },
      [&](MPI_Comm meant) {
        // A relay hands the code back, but it is no failure of this call.
        const int code = mpich.Comm_call_errhandler(meant, errorcode);
        return code == errorcode ? MPI_SUCCESS : code;
      });
}

// The names of MPI-1.

int Errhandler_create(MPI_Comm_errhandler_function *comm_errhandler_fn,
                      MPI_Errhandler *errhandler) {
  return Comm_create_errhandler(comm_errhandler_fn, errhandler);
}

int Errhandler_set(MPI_Comm comm, MPI_Errhandler errhandler) {
  return Comm_set_errhandler(comm, errhandler);
}

int Errhandler_get(MPI_Comm comm, MPI_Errhandler *errhandler) {
  return Comm_get_errhandler(comm, errhandler);
}

} // namespace weft::api
