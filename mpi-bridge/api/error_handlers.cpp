// Making, setting and calling error handlers.

#include "api/entry.h"
#include "comm/error_handler.h"

namespace weft::api {
namespace {

int create_handler(const host::UserHandler &handler, MPI_Errhandler *errhandler) {
  MPI_Errhandler &result = required(errhandler, "errhandler");
  result = host::handle_for(handler);
  return MPI_SUCCESS;
}

} // namespace

int Comm_create_errhandler(MPI_Comm_errhandler_function *comm_errhandler_fn,
                           MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Communicator, comm_errhandler_fn}, errhandler);
}

int Win_create_errhandler(MPI_Win_errhandler_function *win_errhandler_fn,
                          MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Window, win_errhandler_fn}, errhandler);
}

int Session_create_errhandler(MPI_Session_errhandler_function *session_errhandler_fn,
                              MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Session, session_errhandler_fn}, errhandler);
}

int File_create_errhandler(MPI_File_errhandler_function *file_errhandler_fn,
                           MPI_Errhandler *errhandler) {
  return create_handler({.kind = ObjectKind::File, .file_function = file_errhandler_fn},
                        errhandler);
}

// A handler lasts as long as the process, so the state in these forms is never destroyed.

int X_Comm_create_errhandler_x(void (*comm_errhandler_fn_x)(MPI_Comm, int, void *),
                               void (* /*destructor_fn*/)(void *), void *extra_state,
                               MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Communicator, nullptr, comm_errhandler_fn_x, extra_state},
                        errhandler);
}

int X_Win_create_errhandler_x(void (*comm_errhandler_fn_x)(MPI_Win, int, void *),
                              void (* /*destructor_fn*/)(void *), void *extra_state,
                              MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Window, nullptr, comm_errhandler_fn_x, extra_state},
                        errhandler);
}

int X_Session_create_errhandler_x(void (*comm_errhandler_fn_x)(MPI_Session, int, void *),
                                  void (* /*destructor_fn*/)(void *), void *extra_state,
                                  MPI_Errhandler *errhandler) {
  return create_handler({ObjectKind::Session, nullptr, comm_errhandler_fn_x, extra_state},
                        errhandler);
}

int X_File_create_errhandler_x(void (*comm_errhandler_fn_x)(MPI_File, int, void *),
                               void (* /*destructor_fn*/)(void *), void *extra_state,
                               MPI_Errhandler *errhandler) {
  return create_handler({.kind = ObjectKind::File,
                         .state = extra_state,
                         .file_function_with_state = comm_errhandler_fn_x},
                        errhandler);
}

void Comm_set_errhandler(Comm &comm, MPI_Errhandler errhandler) {
  comm.error_handler = checked_handler(ObjectKind::Communicator, errhandler);
}

void Comm_get_errhandler(Comm &comm, MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = handler_of(comm);
}

void Comm_call_errhandler(Comm &comm, int errorcode) {
  call_handler({handler_of(comm), comm.handle}, current_call, errorcode);
}

// The names of MPI-1.

int Errhandler_create(MPI_Comm_errhandler_function *comm_errhandler_fn,
                      MPI_Errhandler *errhandler) {
  return Comm_create_errhandler(comm_errhandler_fn, errhandler);
}

void Errhandler_set(Comm &comm, MPI_Errhandler errhandler) {
  Comm_set_errhandler(comm, errhandler);
}

void Errhandler_get(Comm &comm, MPI_Errhandler *errhandler) {
  Comm_get_errhandler(comm, errhandler);
}

} // namespace weft::api
