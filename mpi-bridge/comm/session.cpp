#include "comm/session.h"

#include <strings.h>

namespace weft {
namespace {

constinit HandleTable<Session, MPI_SESSION_NULL> sessions;

} // namespace

MPI_Session Session::open(const Comm &world, MPI_Errhandler handler) {
  std::unique_ptr<Session> session(new Session{world.owner, world.group, handler});
  session->handle = sessions.add(session.get(), "sessions");
  const ObjectSection section(world.owner.lock);
  return world.owner.sessions.emplace_back(session.release())->handle;
}

Session *Session::peek(MPI_Session handle) { return sessions.find(handle); }

Session &Session::of(MPI_Session handle) {
  Session *session = peek(handle);
  if (session == nullptr)
    fail(MPI_ERR_SESSION, "%#x is not a session, or has been finalized", handle);
  return *session;
}

void Session::close() {
  if (attached_buffer.is_attached())
    attached_buffer.detach(owner);
  sessions.remove(handle);
  const std::unique_ptr<Session> self(this);
  const ObjectSection section(owner.lock);
  std::erase(owner.sessions, this);
}

GroupRef Session::process_set(const char *name) const {
  if (strcasecmp(&required(name, "pset_name"), process_set_names[0]) == 0)
    return world;
  if (strcasecmp(name, process_set_names[1]) == 0)
    return owner.self->group;
  fail(MPI_ERR_ARG, "there is no process set '%s'; a rank has mpi://WORLD and mpi://SELF", name);
}

AttachedBuffer &default_buffer(Rank &rank) {
  if (rank.attached_buffer.is_attached())
    return rank.attached_buffer;
  const ObjectSection section(rank.lock);
  for (Session *session : rank.sessions)
    if (session->attached_buffer.is_attached())
      return session->attached_buffer;
  return rank.attached_buffer;
}

} // namespace weft
