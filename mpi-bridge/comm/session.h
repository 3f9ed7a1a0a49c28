// A rank's MPI session. Only that rank, its tasks and its inner teams use it.
#pragma once

#include "comm/comm.h"

namespace weft {

class Session {
public:
  // `world` is what MPI_COMM_WORLD means to the caller.
  static MPI_Session open(const Comm &world, MPI_Errhandler handler);
  // Throws MPI_ERR_SESSION for a handle that is not in use.
  static Session &of(MPI_Session handle);
  static Session *peek(MPI_Session handle);
  // Destroys it.
  void close();

  // Throws MPI_ERR_ARG for an unknown name. Letter case does not matter.
  GroupRef process_set(const char *name) const;
  static constexpr std::array<const char *, 2> process_set_names{"mpi://WORLD", "mpi://SELF"};

  Rank &owner;
  const GroupRef world;
  std::atomic<MPI_Errhandler> error_handler;
  MPI_Session handle = MPI_SESSION_NULL;
  AttachedBuffer attached_buffer = {};
};

// For a buffered send on a communicator without a buffer: the rank's own, or else one that it has
// attached to a session.
AttachedBuffer &default_buffer(Rank &rank);

} // namespace weft
