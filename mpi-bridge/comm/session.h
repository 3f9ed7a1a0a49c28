// A rank's MPI session. Only that rank, its tasks and its inner teams use it.
#pragma once

#include "comm/comm.h"

namespace weft {

// What the user has asked of a session through info keys.
struct SessionHints {
  // Throws MPI_ERR_ARG for an unknown thread level.
  explicit SessionHints(MPI_Info info);
  // The user frees it.
  MPI_Info to_info() const;

  std::string thread_level;
  std::string memory_kinds;
  bool strict_finalize;
};

// The groups and communicators that stem from it share it, and may outlast its handle.
class Session {
public:
  // `world` is what MPI_COMM_WORLD means to the caller.
  static MPI_Session open(const Comm &world, MPI_Errhandler handler, SessionHints hints);
  // Throws MPI_ERR_SESSION for a handle that is not in use.
  static Session &of(MPI_Session handle);
  static Session *peek(MPI_Session handle);
  // Gives the handle up. Under strict_finalize, throws MPI_ERR_PENDING if it is still shared.
  void close();

  // Throws MPI_ERR_ARG for an unknown name. Letter case does not matter.
  GroupRef process_set(const char *name) const;
  static constexpr std::array<const char *, 2> process_set_names{"mpi://WORLD", "mpi://SELF"};

  Rank &owner;
  const GroupRef world;
  std::atomic<MPI_Errhandler> error_handler;
  const SessionHints hints;
  MPI_Session handle = MPI_SESSION_NULL;
  AttachedBuffer attached_buffer = {};
  std::shared_ptr<Session> while_open = nullptr; // itself
};

// For a buffered send: the communicator's, its session's, the rank's, or that of another session of
// the rank, whichever is first to be attached.
AttachedBuffer &buffer_for(Comm &comm);

} // namespace weft
