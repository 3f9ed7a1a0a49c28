// A rank's own descriptor of a file. Any thread of that rank may call anything, and no other
// thread may, because a rank can be a process with its own table of descriptors. A failure is
// thrown with the MPI error class of its cause, and a rank's messages keep moving while it waits.
#pragma once

#include "io/mount.h"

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
  // `mode` is MPI's. The first rank to open a file creates it, as the hints say.
  Storage(const std::string &name, int mode, const FileHints &hints, bool is_first);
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
  // Also if the working directory has changed. The file may be gone already.
  void remove() const;

  // The same on every node that mounts the file system.
  std::uint64_t inode() const { return inode_; }
  // What the file system has made of the hints.
  Striping striping(Striping asked) const;
  // A file for writing only is opened for reading too, if that is allowed.
  bool is_readable() const { return readable_; }
  // Whether its locks exclude everybody who can reach the file. If not, a Lock does nothing.
  bool has_locks() const { return has_locks_; }
  bool is_local() const { return system_ == FileSystem::Local; }

  // Keeps a range from the other threads of the rank, and from other descriptors.
  class Lock {
  public:
    enum Kind : std::uint8_t { Shared, Exclusive };
    // A lock that the program has taken with lockf may be the caller's own, and stay for ever.
    enum ProgramsLock : std::uint8_t { WaitFor, GiveUp };

    Lock(const Storage &storage, Range range, Kind kind, ProgramsLock programs_lock);
    ~Lock();
    Lock(const Lock &) = delete;
    Lock &operator=(const Lock &) = delete;

    bool is_held() const { return held_; }

  private:
    void take(short type, ProgramsLock programs_lock);
    void release_in_rank();

    const Storage &storage_;
    Range range_;
    bool held_ = false;
  };

private:
  void open_descriptor(int mode, const FileHints &hints, bool is_first);
  void inspect();

  std::string name_;
  std::string absolute_name_;
  int descriptor_ = -1;
  FileSystem system_ = FileSystem::Unknown;
  std::uint64_t inode_ = 0;
  bool readable_ = true;
  bool has_locks_ = false;

  // The system's locks belong to the descriptor, so the threads exclude each other here.
  mutable std::mutex mutex_;
  mutable std::condition_variable released_;
  mutable std::vector<Range> locked_;
};

void remove_file(const std::string &name);

} // namespace weft::io
