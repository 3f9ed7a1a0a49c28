#include "comm/lookup.h"

namespace weft {
namespace {

constinit HandleTable<std::shared_ptr<Comm>, MPI_COMM_NULL> derived_comms;
constinit TeamJoiner *team_joiner = nullptr;

bool acts_as(const Rank &owner) {
  for (const Rank *rank = current_rank(); rank != nullptr; rank = rank->outer_rank())
    if (rank == &owner)
      return true;
  return false;
}

Comm &find_derived(MPI_Comm handle) {
  const std::shared_ptr<Comm> *entry = derived_comms.find(handle);
  if (entry == nullptr)
    fail(MPI_ERR_COMM, "%#x is not a communicator, or has been freed", handle);
  Comm &comm = **entry;
  if (comm.context == no_context)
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
  const std::shared_ptr<Comm> *entry = derived_comms.find(handle);
  return entry != nullptr && acts_as((*entry)->owner) ? entry->get() : nullptr;
}

Comm *find_comm_slowly(MPI_Comm &handle) {
  if (Comm *comm = find_in_regions(handle))
    return comm;
  if (is_derived_handle(handle))
    return &find_derived(handle);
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
  (*entry)->handle = derived_comms.add(entry.get(), "communicators");
  return (*entry.release())->handle;
}

bool is_published(const Comm &comm) {
  const std::shared_ptr<Comm> *entry = derived_comms.find(comm.handle);
  return entry != nullptr && entry->get() == &comm;
}

void retire_comm(Comm &comm) {
  const std::unique_ptr<std::shared_ptr<Comm>> entry(derived_comms.find(comm.handle));
  derived_comms.remove(comm.handle);
}

} // namespace weft
