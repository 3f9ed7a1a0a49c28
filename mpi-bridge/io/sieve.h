// A stretch of a file in memory, through which many small pieces move in few system calls.
// One thread uses it at a time.
#pragma once

#include "io/view.h"

namespace weft::io {

// Pieces that lie further apart than this are quicker to move one by one. No hole of this size is
// ever written back, so a write that is as long can lie in none, and needs no lock.
inline constexpr std::size_t sieving_distance = 8192;

class Sieve {
public:
  // Stands for a range from now on, and holds none of its bytes yet.
  void place(Range range);

  // Fills it from the file, and returns the offset at which the range or the file ends.
  Offset load(const Storage &storage);
  // Copies pieces out, one after the other, and returns where the copy ends.
  std::byte *get(const Run &run, std::byte *packed) const;

  const std::byte *put(const Run &run, const std::byte *packed);
  // Writes what was put. With `may_fill_holes`, the bytes between close pieces may be read and
  // written back. `held` is an exclusive lock that the caller has on all of it, or null.
  void store(const Storage &storage, bool may_fill_holes, const Storage::Lock *held);

private:
  // Pieces with only small holes between them.
  struct Cluster {
    Range range;
    std::size_t pieces;

    bool is_dense() const { return pieces > 2 && range.size() / pieces < sieving_distance; }
  };

  std::byte *at(Offset offset) const { return bytes_.get() + (offset - range_.begin); }
  void mark(std::size_t first, std::size_t end);
  // The first offset from `from` on that was put, or was not; at most the end of `dirty_`.
  Offset find(Offset from, bool put) const;
  template <class Visit> void for_each_piece(Range range, Visit visit) const;
  std::vector<Cluster> clusters() const;
  void store_with_holes(const Storage &storage, Range range) const;

  Range range_;
  Range dirty_; // from the first to the last byte that was put
  Bytes bytes_;
  std::size_t capacity_ = 0;
  std::vector<std::uint64_t> marks_; // a bit for each byte, once one has been put
};

} // namespace weft::io
