#include "comm/session.h"

#include "comm/memory_kinds.h"
#include "host/info.h"

#include <strings.h>

namespace weft {
namespace {

constinit HandleTable<Session, MPI_SESSION_NULL> sessions;

std::string checked_thread_level(MPI_Info info) {
  std::string level = info_value(info, "thread_level").value_or("MPI_THREAD_MULTIPLE");
  for (const char *known : {"SINGLE", "FUNNELED", "SERIALIZED", "MULTIPLE"})
    if (level == format("MPI_THREAD_%s", known))
      return level;
  fail(MPI_ERR_ARG, "thread_level is '%s', but must be a name such as MPI_THREAD_MULTIPLE",
       level.c_str());
}

} // namespace

SessionHints::SessionHints(MPI_Info info)
    : thread_level(checked_thread_level(info)), memory_kinds(supported_memory_kinds(info)),
      strict_finalize(info_flag(info, "strict_finalize").value_or(false)) {}

MPI_Info SessionHints::to_info() const {
  return make_info({{"thread_level", thread_level},
                    {"strict_finalize", strict_finalize ? "1" : "0"},
                    {memory_kinds_key, memory_kinds}});
}

MPI_Session Session::open(const Comm &world, MPI_Errhandler handler, SessionHints hints) {
  const std::shared_ptr<Session> session(
      new Session{world.owner, world.group, handler, std::move(hints)});
  session->handle = sessions.add(session.get(), "sessions");
  const ObjectSection section(world.owner.lock);
  world.owner.sessions.push_back(session.get());
  session->while_open = session;
  return session->handle;
}

Session *Session::peek(MPI_Session handle) { return sessions.find(handle); }

Session &Session::of(MPI_Session handle) {
  Session *session = peek(handle);
  if (session == nullptr)
    fail(MPI_ERR_SESSION, "%#x is not a session, or has been finalized", handle);
  return *session;
}

void Session::close() {
  if (const long users = while_open.use_count() - 1; hints.strict_finalize && users != 0)
    fail(MPI_ERR_PENDING,
         "the session has strict_finalize, and %ld of its groups, communicators, windows and "
         "files are not freed yet",
         users);
  if (attached_buffer.is_attached())
    attached_buffer.detach(owner.main);
  sessions.remove(handle);
  const std::shared_ptr<Session> self = std::move(while_open);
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

AttachedBuffer &buffer_for(Comm &comm) {
  if (comm.attached_buffer.is_attached())
    return comm.attached_buffer;
  if (comm.session != nullptr && comm.session->attached_buffer.is_attached())
    return comm.session->attached_buffer;
  Rank &rank = comm.owner;
  if (rank.attached_buffer.is_attached())
    return rank.attached_buffer;
  const ObjectSection section(rank.lock);
  for (Session *session : rank.sessions)
    if (session->attached_buffer.is_attached())
      return session->attached_buffer;
  return rank.attached_buffer;
}

} // namespace weft
