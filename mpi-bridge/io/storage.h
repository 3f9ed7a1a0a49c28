// An open file of the operating system, which the ranks of a process share. Any thread may call
// anything. A failure is thrown with the MPI error class of its cause, and a rank's messages keep
// moving while it waits here.
#pragma once

#include "base/compiler.h"

#include <condition_variable>
#include <memory>
#include <mpi.h>
#include <mutex>
#include <span>
#include <string>
#include <vector>

namespace weft::io {

using Offset = MPI_Offset;

// Bytes of a file.
struct Range {
  Offset begin = 0;
  Offset end = 0;

  bool empty() const { return begin >= end; }
  std::size_t size() const { return empty() ? 0 : static_cast<std::size_t>(end - begin); }
  bool overlaps(const Range &other) const { return !within(other).empty(); }
  Range within(const Range &other) const {
    return {std::max(begin, other.begin), std::min(end, other.end)};
  }
  // The least range that holds both.
  Range joined(const Range &other) const {
    if (empty() || other.empty())
      return empty() ? other : *this;
    return {std::min(begin, other.begin), std::max(end, other.end)};
  }
};

class Storage {
public:
  // `mode` is MPI's. `permissions` apply to a file that it creates.
  Storage(const std::string &name, int mode, unsigned permissions);
  ~Storage();
  Storage(const Storage &) = delete;
  Storage &operator=(const Storage &) = delete;

  // Returns less than was asked for only at the end of the file.
  std::size_t read(Offset offset, std::span<std::byte> data) const;
  void write(Offset offset, std::span<const std::byte> data) const;

  Offset size() const;
  void resize(Offset size) const;
  void preallocate(Offset size) const;
  void sync() const;
  // Some file systems report a failed write only now.
  void close();
  // Also if the working directory has changed.
  void remove() const;
  bool has_name(const std::string &name) const;

  // A file for writing only is opened for reading too, if that is allowed.
  bool is_readable() const { return readable_; }
  // Whether locks exclude other processes too.
  bool has_locks() const { return has_locks_; }

  // Keeps a range for one thread. Locks for reading do not exclude those of other processes.
  class Lock {
  public:
    Lock(const Storage &storage, Range range, bool for_writing);
    ~Lock();
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;

  private:
    void release_in_process();

    const Storage &storage_;
    Range range_;
  };

private:
  std::string name_;
  std::string absolute_name_;
  int descriptor_ = -1;
  bool readable_ = true;
  bool has_locks_ = false;

  // The system's locks belong to the descriptor, so the threads exclude each other here.
  mutable std::mutex mutex_;
  mutable std::condition_variable released_;
  mutable std::vector<Range> locked_;
};

void remove_file(const std::string &name);

} // namespace weft::io
