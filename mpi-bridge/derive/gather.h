// Gathers one value from each rank of a communicator, into one table for each process.
#pragma once

#include "coll/basic.h"
#include "derive/duplicate.h"

namespace weft {

// The value of each rank of an intracommunicator, or of both groups of an intercommunicator.
template <class T> class Gathered {
public:
  // Collective, over both groups.
  Gathered(Comm &comm, const T &mine) : local_size_(comm.size) {
    if (!comm.is_inter()) {
      all_ = coll::gather_once(comm, mine);
      return;
    }
    const CommRef both = private_union(comm);
    all_ = coll::gather_once(*both, mine);
    local_first_ = both->rank == comm.rank;
  }

  std::span<const T> all() const { return *all_; }
  std::span<const T> local() const {
    return local_first_ ? all().first(local_size_) : all().last(local_size_);
  }
  std::span<const T> remote() const {
    return local_first_ ? all().subspan(local_size_) : all().first(all_->size() - local_size_);
  }

private:
  std::shared_ptr<const std::vector<T>> all_;
  std::size_t local_size_;
  bool local_first_ = true;
};

} // namespace weft
