// What a communicator handle means to the calling thread.
//
// Weft hands out three kinds. A derived handle names one rank's Comm. A team handle is the same for
// all threads over one parent, and names the caller's Comm of the team. A parent handle, from
// ompx_mpi_parent, names the parent itself while its own handle means the team.
#pragma once

#include "comm/comm.h"

namespace weft {

inline constexpr MPI_Comm team_handles = MPI_COMM_NULL + (1 << 24);
inline constexpr MPI_Comm parent_handles = MPI_COMM_NULL + (2 << 24);

constexpr bool is_team_handle(MPI_Comm handle) { return handle >> 24 == team_handles >> 24; }
constexpr MPI_Comm parent_handle_for(MPI_Comm team) { return team - team_handles + parent_handles; }

// Lets a thread join a team's communicator at its first call, in a region without the clause.
class TeamJoiner {
public:
  // For a team handle that the thread has not entered. Enters it, or throws why it may not.
  virtual Comm &join(MPI_Comm team_handle) = 0;

protected:
  ~TeamJoiner() = default;
};
// Before the first team handle is made.
void join_teams_through(TeamJoiner &joiner);

// As in MPICH, a local call need not wait for MPI_Comm_idup; mpi4py relies on that.
enum class CommUse : std::uint8_t { Communication, Local };

Comm *find_comm_slowly(MPI_Comm &handle, CommUse use);

// The thread communicator, or null if the handle is the library's business; `handle` is then the
// one to pass on. Throws MPI_ERR_COMM for a handle of Weft's that the caller may not use.
WEFT_INLINE Comm *find_comm(MPI_Comm &handle, CommUse use = CommUse::Communication) {
  const Rank *rank = current_rank();
  if (rank != nullptr && handle != MPI_COMM_NULL &&
      (handle == rank->alias || handle == rank->team_handle)) [[likely]]
    return rank->team;
  return find_comm_slowly(handle, use);
}

// The same without side effects: null also for a handle that the caller may not use.
Comm *peek_comm(MPI_Comm &handle);

// Whether the caller may use what belongs to the rank. Throws outside the rank's regions.
bool may_act_as(const Rank &owner);

// Gives a derived communicator its handle, which keeps it alive until retire_comm.
MPI_Comm publish_comm(std::shared_ptr<Comm> comm);
// Whether publish_comm gave the handle.
bool is_derived_handle(MPI_Comm handle);
// False for the communicators that the user cannot free: a team's and MPI_COMM_SELF.
bool is_published(const Comm &comm);
void retire_comm(Comm &comm);

} // namespace weft
