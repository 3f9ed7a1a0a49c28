#include "host/sessions.h"

#include "forwarding.h"
#include "host/mpich_settings.h"

#include <array>
#include <atomic>
#include <string_view>

namespace weft::host {
namespace {

constinit std::atomic<int> open_sessions = 0;
constinit std::atomic<int> processes_in_world = 0;

// MPICH keeps the thread level of whatever starts it first. It is left to report a wrong name.
MPI_Info with_highest_thread_level(MPI_Info info) {
  const std::lock_guard guard(mpich_tables);
  MPI_Info own = MPI_INFO_NULL;
  if (info == MPI_INFO_NULL)
    mpich.Info_create(&own);
  else if (mpich.Info_dup(info, &own) != MPI_SUCCESS)
    return MPI_INFO_NULL;
  std::array<char, MPI_MAX_INFO_VAL + 1> level{};
  int length = level.size();
  int found = 0;
  mpich.Info_get_string(own, "thread_level", &length, level.data(), &found);
  for (const std::string_view lower :
       {"", "MPI_THREAD_SINGLE", "MPI_THREAD_FUNNELED", "MPI_THREAD_SERIALIZED"})
    if (lower == level.data())
      mpich.Info_set(own, "thread_level", "MPI_THREAD_MULTIPLE");
  return own;
}

int size_of_world(MPI_Session session) {
  MPI_Group world = MPI_GROUP_NULL;
  int size = 0;
  mpich.Group_from_session_pset(session, "mpi://WORLD", &world);
  mpich.Group_size(world, &size);
  mpich.Group_free(&world);
  return size;
}

} // namespace

bool has_open_session() { return open_sessions != 0; }

int session_world_size() { return processes_in_world; }

int forward::Session_init(MPI_Info info, MPI_Errhandler errhandler, MPI_Session *session) {
  MPI_Info own = with_highest_thread_level(info);
  if (own == MPI_INFO_NULL)
    return MPI_ERR_INFO;
  const auto monitor = keep_memory_hooks_apart();
  const int code = mpich.Session_init.bare(own, errhandler, session);
  if (code == MPI_SUCCESS && deferred_calls == nullptr) {
    processes_in_world = size_of_world(*session);
    ++open_sessions;
  }
  forward::Info_free(&own);
  return code;
}

int forward::Session_finalize(MPI_Session *session) {
  const int code = mpich.Session_finalize.bare(session);
  if (code == MPI_SUCCESS && deferred_calls == nullptr)
    --open_sessions;
  return code;
}

} // namespace weft::host
