// Memory for rings and other small things that the processes of a node share. Each process
// allocates from a heap of its own, and its neighbours find a block from its offset.
#pragma once

#include "shm/segment.h"

#include <array>
#include <atomic>
#include <deque>
#include <map>
#include <mutex>
#include <vector>

namespace weft::shm {

using Offset = std::uint64_t;

// A heap as one process sees it. Any thread may call anything. Chunks stay mapped for good.
class HeapView {
public:
  // Also the size of the largest block.
  static constexpr std::size_t chunk_size = std::size_t{16} << 20;
  static constexpr std::size_t chunk_limit = 1024;

  // The first chunk opens with the segments of all chunks, and the first block follows them.
  using Segments = std::array<std::atomic<SegmentId>, chunk_limit>;
  static constexpr Offset first_block = 64 << 10; // a whole page on any machine
  static_assert(sizeof(Segments) <= first_block);

  explicit HeapView(std::byte *first_chunk) { chunks_[0] = first_chunk; }

  std::byte *resolve(Offset offset) {
    // The acquire pairs with the release in map_chunk().
    std::byte *const chunk = chunks_[offset / chunk_size].load(std::memory_order_acquire);
    return (chunk != nullptr ? chunk : map_chunk(offset / chunk_size)) + offset % chunk_size;
  }

protected:
  Segments &segments() { return *reinterpret_cast<Segments *>(resolve(0)); }

  std::array<std::atomic<std::byte *>, chunk_limit> chunks_{};

private:
  std::byte *map_chunk(std::size_t index);

  std::mutex mapping_;
};

// Any thread may call anything.
class Heap : public HeapView {
public:
  // Unless it is shared, the memory is private to this process.
  explicit Heap(bool is_shared);

  // The segment of the first chunk, through which neighbours find the others.
  SegmentId segment() { return segments()[0]; }

  // Aligned to two cache lines, and with so many bytes zeroed. Throws MPI_ERR_NO_MEM.
  Offset allocate(std::size_t size, std::size_t zeroed = SIZE_MAX);
  // No process may use the block any more.
  void release(Offset block, std::size_t size);
  // The same once `users`, which lies in the block, has been counted down to 0 with release order.
  void release_when_unused(Offset block, std::size_t size, const std::atomic<std::uint32_t> &users);

private:
  struct Retired {
    Offset block;
    std::size_t size;
    const std::atomic<std::uint32_t> *users;
  };

  void add_chunk(std::size_t index);

  const bool is_shared_;
  std::mutex allocating_;
  Offset end_ = first_block;
  std::map<std::size_t, std::vector<Offset>> released_; // by size
  std::deque<Retired> retired_;
};

} // namespace weft::shm
