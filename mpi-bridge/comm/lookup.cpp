#include "comm/lookup.h"

#include "p2p/wait.h"

namespace weft {
namespace {

constexpr std::uint32_t most_derived_comms = 1 << 22;
// A rank reserves handles in batches and reuses its own, so that it shares no lock and no cache
// line with the others.
constexpr std::uint32_t handle_batch = 32;
// Freed handles rest for a while, so that using one is reported.
constexpr std::size_t resting_handles = 128;

constinit SparseArray<std::shared_ptr<Comm>, most_derived_comms> derived_comms;
constinit TeamJoiner *team_joiner = nullptr;

WEFT_INLINE std::shared_ptr<Comm> *comm_entry(MPI_Comm handle) {
  return derived_comms.get(handle_index(handle, MPI_COMM_NULL));
}

void reserve_handles(Rank &rank) {
  static constinit std::mutex mutex;
  static constinit std::uint32_t next = handle_batch;
  const std::lock_guard guard(mutex);
  if (next == most_derived_comms)
    fail(MPI_ERR_OTHER, "too many communicators; a process can have about %u at once",
         most_derived_comms);
  derived_comms.set(next, nullptr); // makes room, so that later changes need no lock
  rank.next_comm_index = std::exchange(next, next + handle_batch);
}

std::uint32_t take_comm_index(Rank &rank) {
  const ObjectSection section(rank.lock);
  if (rank.freed_comm_indices.size() > resting_handles) {
    const std::uint32_t index = rank.freed_comm_indices.front();
    rank.freed_comm_indices.pop_front();
    return index;
  }
  if (rank.next_comm_index % handle_batch == 0)
    reserve_handles(rank);
  return rank.next_comm_index++;
}

bool acts_as(const Rank &owner) {
  for (const Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (rank == &owner)
      return true;
  return false;
}

Comm &find_derived(MPI_Comm handle, CommUse use) {
  const std::shared_ptr<Comm> *entry = comm_entry(handle);
  if (entry == nullptr)
    fail(MPI_ERR_COMM, "%#x is not a communicator, or has been freed", handle);
  Comm &comm = **entry;
  if (use == CommUse::Communication && comm.context == no_context)
    fail(MPI_ERR_COMM, "communicator %#x is not ready: complete its MPI_Comm_idup first", handle);
  if (may_act_as(comm.owner))
    return comm;
  fail(MPI_ERR_COMM,
       "communicator %#x belongs to its rank %d, which is another thread; each rank must keep the "
       "handle that it was given, for example in a variable declared inside the region",
       handle, comm.rank);
}

// For the handles whose meaning comes from the regions that the thread is in.
WEFT_INLINE Comm *find_in_regions(MPI_Comm &handle) {
  if (handle == MPI_COMM_NULL)
    return nullptr;
  const Rank *innermost = current_rank();
  for (const Rank *rank = innermost; rank != nullptr; rank = rank->outer_rank()) {
    if (handle == rank->alias || handle == rank->team_handle)
      return rank->team;
    if (handle == parent_handle_for(rank->team_handle)) {
      handle = rank->parent;
      return rank->outer_parent;
    }
  }
  if (handle == MPI_COMM_SELF && innermost != nullptr && innermost->self_owner != nullptr)
    return innermost->self_owner->self.get();
  return nullptr;
}

} // namespace

void join_teams_through(TeamJoiner &joiner) { team_joiner = &joiner; }

bool may_act_as(const Rank &owner) {
  for (const Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (rank->team_handle == owner.team_handle)
      return rank == &owner;
  // In a region without the clause, this thread may not have made its first call yet.
  return &team_joiner->join(owner.team_handle).owner == &owner;
}

Comm *peek_comm(MPI_Comm &handle) {
  if (Comm *comm = find_in_regions(handle))
    return comm;
  const std::shared_ptr<Comm> *entry = comm_entry(handle);
  return entry != nullptr && acts_as((*entry)->owner) ? entry->get() : nullptr;
}

Comm *find_comm_slowly(MPI_Comm &handle, CommUse use) {
  // Libraries work on duplicates, so the caller's own comes first.
  if (const std::shared_ptr<Comm> *entry = comm_entry(handle);
      entry != nullptr && &(*entry)->owner == current_rank() && (*entry)->context != no_context)
    return entry->get();
  if (Comm *comm = find_in_regions(handle))
    return comm;
  if (is_derived_handle(handle))
    return &find_derived(handle, use);
  if (!is_weft_handle(handle, MPI_COMM_NULL))
    return nullptr;
  if (!is_team_handle(handle))
    fail(MPI_ERR_COMM, "a handle from ompx_mpi_parent is valid only inside its region");
  return &team_joiner->join(handle);
}

bool is_derived_handle(MPI_Comm handle) {
  return is_weft_handle(handle, MPI_COMM_NULL) && handle < team_handles;
}

MPI_Comm publish_comm(std::shared_ptr<Comm> comm) {
  auto entry = std::make_unique<std::shared_ptr<Comm>>(std::move(comm));
  Comm &published = **entry;
  const std::uint32_t index = take_comm_index(published.owner);
  published.made_by = current_call;
  published.made_at = current_caller;
  published.handle = MPI_COMM_NULL + static_cast<int>(index);
  derived_comms.set(index, entry.release());
  return published.handle;
}

bool is_published(const Comm &comm) {
  const std::shared_ptr<Comm> *entry = comm_entry(comm.handle);
  return entry != nullptr && entry->get() == &comm;
}

void retire_comm(Comm &comm) {
  const std::unique_ptr<std::shared_ptr<Comm>> entry(comm_entry(comm.handle));
  const std::uint32_t index = handle_index(comm.handle, MPI_COMM_NULL);
  derived_comms.set(index, nullptr);
  const ObjectSection section(comm.owner.lock);
  comm.owner.freed_comm_indices.push_back(index);
}

} // namespace weft
