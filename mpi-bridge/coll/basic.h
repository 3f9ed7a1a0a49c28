// Collectives on plain bytes, for Weft's own use. They take part in the communicator's order of
// collectives. On an intercommunicator they span its local group.
#pragma once

#include "comm/comm.h"
#include "p2p/operation.h"

#include <functional>

namespace weft::coll {

void barrier(Comm &comm);

void broadcast_bytes(Comm &comm, void *data, std::size_t size, int root);

// `all` takes `size` bytes from each rank. `mine` may be the caller's own part of it.
void allgather_bytes(Comm &comm, const void *mine, std::size_t size, void *all);

enum class Checked : bool { No, Yes }; // under WEFT_CHECK

// An allreduce, which leaves the sum in `value`. For `work`, see allreduce_during().
void sum_during(Comm &comm, std::uint64_t &value, const std::function<void()> &work);
// Takes its place in the order now. Call start() once, then advance() under the lock of the rank's
// main endpoint.
std::unique_ptr<Operation> make_sum(Comm &comm, std::uint64_t &value,
                                    Checked checked = Checked::Yes);

// Whether the caller is the lowest rank of its process, which acts for the others there.
inline bool leads_process(const Comm &comm) {
  return comm.group->local_ranks().front() == comm.rank;
}

// Like allgather_bytes, but only a rank that leads its process gets `all`.
void allgather_bytes_to_leaders(Comm &comm, const void *mine, std::size_t size, void *all);

// Each rank gets what `make()` gives on the leader of its process, or throws what that threw.
std::shared_ptr<const void>
share_from_leader(Comm &comm, const std::function<std::shared_ptr<const void>()> &make);

// An allgather that keeps one table for each process, and none for each thread. One rank of the
// process passes the table to `digest`, and all get its result.
template <class T, class Digest> auto gather_once(Comm &comm, const T &mine, Digest digest) {
  static_assert(std::is_trivially_copyable_v<T>);
  using Result = std::invoke_result_t<Digest, std::vector<T>>;
  std::vector<T> all(leads_process(comm) ? comm.size : 0);
  allgather_bytes_to_leaders(comm, &mine, sizeof mine, all.data());
  return std::static_pointer_cast<const Result>(
      share_from_leader(comm, [&] { return std::make_shared<Result>(digest(std::move(all))); }));
}

// The table itself.
template <class T> std::shared_ptr<const std::vector<T>> gather_once(Comm &comm, const T &mine) {
  return gather_once(comm, mine, [](std::vector<T> all) { return all; });
}

} // namespace weft::coll
