// An ordered set of ranks. Immutable, and shared by all ranks of a process that have an equal one.
#pragma once

#include "shm/packet.h"

#include <memory>
#include <span>
#include <vector>

namespace weft {

class Group;
using GroupRef = std::shared_ptr<const Group>;

class Group {
public:
  // Any thread.
  static GroupRef of(std::vector<Address> members);

  int size() const { return static_cast<int>(members_.size()); }
  std::span<const Address> members() const { return members_; }
  // MPI_UNDEFINED for an outsider.
  int rank_of(const Address &address) const;

  // The ranks in this process, ascending.
  std::span<const int> local_ranks() const { return local_ranks_; }
  // The lowest rank of each process that has one, ascending.
  std::span<const int> leaders() const { return leaders_; }
  // Whether the ranks of each process are consecutive.
  bool is_blocked() const { return blocked_; }

private:
  explicit Group(std::vector<Address> members);

  std::vector<Address> members_;
  std::vector<int> by_identity_;
  std::vector<int> local_ranks_;
  std::vector<int> leaders_;
  bool blocked_ = true;
};

} // namespace weft
