// An ordered set of ranks. Immutable, and unless it is tiny, shared by all ranks of a process that
// have an equal one.
//
// A small group is a table of addresses. A large one is a list of runs, each the consecutive ranks
// of one process, and runs that differ only in their process share one pattern of addresses. So a
// team of P processes with T threads takes memory for P + T, and not for P × T.
#pragma once

#include "shm/packet.h"

#include <array>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace weft {

class Group;
using GroupRef = std::shared_ptr<const Group>;

// A view of a group's addresses, by rank.
class Members {
public:
  class Iterator;

  std::size_t size() const { return size_; }
  WEFT_INLINE Address operator[](std::size_t rank) const;
  Iterator begin() const;
  Iterator end() const;

private:
  friend class Group;

  const Address *table_ = nullptr; // null if the group is compressed
  const Group *group_ = nullptr;
  std::size_t size_ = 0;
};

class Members::Iterator {
public:
  using value_type = Address;
  using difference_type = std::ptrdiff_t;

  Address operator*() const { return members[rank]; }
  Iterator &operator++() {
    ++rank;
    return *this;
  }
  Iterator operator++(int) { return {members, rank++}; }
  bool operator==(const Iterator &other) const { return rank == other.rank; }

  Members members;
  std::size_t rank = 0;
};

// What a layer above works out once for a group.
class GroupExtension {
public:
  GroupExtension() = default;
  GroupExtension(const GroupExtension &) = delete;
  GroupExtension &operator=(const GroupExtension &) = delete;
  virtual ~GroupExtension() = default;
};

// Any thread may call anything.
class Group {
public:
  class Builder;

  // Up to this size, making a copy for each rank is quicker than finding a shared one.
  static constexpr int largest_unshared = 8;

  static GroupRef of(const std::vector<Address> &members);

  int size() const { return size_; }
  Members members() const;
  // MPI_UNDEFINED for an outsider.
  int rank_of(const Address &address) const;

  // The ranks in this process, ascending.
  std::span<const int> local_ranks() const { return local_ranks_; }
  // The lowest rank of each process that has one, ascending.
  std::span<const int> leaders() const { return leaders_; }
  // Whether the ranks of each process are consecutive.
  bool is_blocked() const { return blocked_; }

  // All addresses in one array. A compressed group makes it at the first call, and keeps it.
  std::span<const Address> table() const;

  // `make()` runs once, and returns a unique_ptr. A group has one extension of each index.
  template <class Make> const GroupExtension &extension(std::size_t index, Make make) const {
    std::call_once(extended_[index], [&] { extensions_[index] = make(); });
    return *extensions_[index];
  }

private:
  friend class Members;
  struct Registry;

  struct Run {
    int first; // rank
    int process;
    std::uint32_t pattern; // where its addresses begin
  };

  Group(int size, std::vector<Address> addresses, std::vector<Run> runs);

  void index_table();
  void index_runs();
  int end_of(std::size_t run) const {
    return run + 1 < runs_.size() ? runs_[run + 1].first : size_;
  }
  Address address_in_runs(std::size_t rank) const;
  int rank_in_runs(const Address &address) const;

  int size_;
  std::vector<Address> addresses_; // of all ranks, or the patterns of the runs
  std::vector<Run> runs_;          // empty unless it is compressed
  unsigned run_length_ = 0;        // 0 unless all runs have the same
  std::vector<int> sorted_;        // the ranks by address, or the runs by process
  std::vector<int> local_ranks_;
  std::vector<int> leaders_;
  bool blocked_ = true;

  mutable std::once_flag expanded_;
  mutable std::vector<Address> expansion_;
  mutable std::array<std::once_flag, 2> extended_;
  mutable std::array<std::unique_ptr<const GroupExtension>, 2> extensions_;
};

// The same group under a reference count of its own, whose copies do not disturb other threads.
inline GroupRef with_own_count(const GroupRef &group) {
  return {std::make_shared<GroupRef>(group), group.get()};
}

// Takes the members in order, and compresses them as they come.
class Group::Builder {
public:
  void add(const Address &member);
  GroupRef finish();

private:
  void compress(std::span<const Address> members);

  int size_ = 0;
  int compressed_ = 0;
  std::vector<Address> recent_; // those that are not compressed yet
  std::vector<Address> patterns_;
  std::map<std::string, std::uint32_t> known_patterns_;
  std::vector<Run> runs_;
};

WEFT_INLINE Address Members::operator[](std::size_t rank) const {
  if (table_ != nullptr) [[likely]]
    return table_[rank];
  return group_->address_in_runs(rank);
}
inline Members::Iterator Members::begin() const { return {*this, 0}; }
inline Members::Iterator Members::end() const { return {*this, size_}; }

inline Members Group::members() const {
  Members members;
  members.table_ = runs_.empty() ? addresses_.data() : nullptr;
  members.group_ = this;
  members.size_ = size_;
  return members;
}

} // namespace weft
