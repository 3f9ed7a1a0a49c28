// Sessions of ranks.

#include "api/entry.h"
#include "api/lifecycle.h"
#include "comm/error_handler.h"
#include "comm/group_handle.h"
#include "comm/session.h"
#include "host/info.h"

#include <cstring>

namespace weft::api {

// A session is a rank's where MPI_COMM_WORLD means thread ranks.
int Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session) {
  become_expected_rank();
  MPI_Comm world = MPI_COMM_WORLD;
  const Comm *ranks = find_comm(world);
  if (ranks == nullptr) {
    composed_runtime();
    return pass_to_host;
  }
  const MPI_Errhandler handler = errhandler == MPI_ERRHANDLER_NULL
                                     ? MPI_ERRORS_ARE_FATAL
                                     : checked_handler(ObjectKind::Session, errhandler);
  try {
    required(session, "session") = MPI_SESSION_NULL;
    *session = Session::open(*ranks, handler, SessionHints(info));
  } catch (const Error &error) {
    return invoke_handler({handler, MPI_SESSION_NULL}, current_call, error);
  }
  return MPI_SUCCESS;
}

void Session_finalize(MPI_Session *session) {
  Session::of(*session).close();
  *session = MPI_SESSION_NULL;
}

void Session_get_num_psets(MPI_Session session, MPI_Info /*info*/, int *npset_names) {
  Session::of(session);
  required(npset_names, "npset_names") = Session::process_set_names.size();
}

void Session_get_nth_pset(MPI_Session session, MPI_Info /*info*/, int n, int *pset_len,
                          char *pset_name) {
  Session::of(session);
  if (n < 0 || n >= std::ssize(Session::process_set_names))
    fail(MPI_ERR_ARG, "process set %d is outside 0..%zu", n, Session::process_set_names.size() - 1);
  const std::string_view name = Session::process_set_names[n];
  const int room = required(pset_len, "pset_len");
  if (room < 0)
    fail(MPI_ERR_ARG, "pset_len is %d, which is negative", room);
  if (room == 0)
    *pset_len = static_cast<int>(name.size()) + 1;
  else
    pset_name[name.copy(&required(pset_name, "pset_name"), room - 1)] = '\0';
}

void Session_get_pset_info(MPI_Session session, const char *pset_name, MPI_Info *info) {
  MPI_Info &result = required(info, "info");
  const int size = Session::of(session).process_set(pset_name)->size();
  result = make_info({{"mpi_size", std::to_string(size)}});
}

void Session_get_info(MPI_Session session, MPI_Info *info_used) {
  MPI_Info &result = required(info_used, "info_used");
  result = Session::of(session).hints.to_info();
}

void Group_from_session_pset(MPI_Session session, const char *pset_name, MPI_Group *newgroup) {
  MPI_Group &result = required(newgroup, "newgroup");
  const Session &own = Session::of(session);
  result = publish_group(own.process_set(pset_name), own.while_open);
}

void Session_set_errhandler(MPI_Session session, MPI_Errhandler errhandler) {
  Session::of(session).error_handler = checked_handler(ObjectKind::Session, errhandler);
}

void Session_get_errhandler(MPI_Session session, MPI_Errhandler *errhandler) {
  required(errhandler, "errhandler") = Session::of(session).error_handler;
}

void Session_call_errhandler(MPI_Session session, int errorcode) {
  call_handler({Session::of(session).error_handler, session}, current_call, errorcode);
}

} // namespace weft::api
