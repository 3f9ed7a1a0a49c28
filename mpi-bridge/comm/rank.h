// What a thread is while it acts as a rank. One exists for each parent and thread number, and
// serves every layout over that parent.
#pragma once

#include "p2p/buffered.h"
#include "p2p/messenger.h"

#include <deque>
#include <map>
#include <memory>

namespace weft {

class Comm;
class Session;
struct Program;

class Rank : public Messenger {
public:
  using Messenger::Messenger;

  Rank *outer_rank() const { return static_cast<Rank *>(outer.load(std::memory_order_relaxed)); }

  // Set at each region's entry.
  Comm *team = nullptr;
  MPI_Comm alias = MPI_COMM_NULL; // the parent's handle, if it means `team` in this region
  Rank *self_owner = nullptr;     // whose `self` MPI_COMM_SELF means; null for the process's

  // The same as long as the parent lives.
  MPI_Comm team_handle = MPI_COMM_NULL; // means `team` to each of the parent's ranks
  MPI_Comm parent = MPI_COMM_NULL;      // a process-level handle, or null with `outer_parent`
  Comm *outer_parent = nullptr;
  std::shared_ptr<Comm> self;
  AttachedBuffer attached_buffer;
  std::vector<Session *> sessions;
  Program *program = nullptr;               // under --ranks-as-threads
  std::shared_ptr<void> file_defaults;      // see io/defaults.h
  std::map<int, int> predefined_attributes; // by keyval; the user gets pointers to the values

  // For the handles of its derived communicators; under the lock.
  std::uint32_t next_comm_index = 0;
  std::deque<std::uint32_t> freed_comm_indices;
};

// The rank of an unchanged program that the thread belongs to, from its first MPI call on. The
// thread acts as that rank wherever OpenMP gives it no other.
inline WEFT_THREAD_LOCAL Rank *joined_rank = nullptr;

// A service is no Rank, but never runs the user's code.
WEFT_INLINE Rank *current_rank() { return static_cast<Rank *>(current_messenger); }

} // namespace weft
