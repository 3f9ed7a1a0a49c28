// Memory for rings and other small things that the processes of a node share. Each process
// allocates from a heap of its own, and its neighbours find a block from its offset.
#pragma once

#include "shm/segment.h"

#include <array>
#include <atomic>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

namespace weft::shm {

using Offset = std::uint64_t;

// A heap as one process sees it. Any thread may call anything. Chunks stay mapped for good.
class HeapView {
public:
  // Also the size of the largest block.
  static constexpr std::size_t chunk_size = std::size_t{16} << 20;
  static constexpr std::size_t chunk_limit = 1024;

  // Without a key, the memory is private to this process.
  explicit HeapView(std::optional<FileKey> key) : key_(key) {}

  std::byte *resolve(Offset offset) {
    // The acquire pairs with the release in map_chunk().
    std::byte *const chunk = chunks_[offset / chunk_size].load(std::memory_order_acquire);
    return (chunk != nullptr ? chunk : map_chunk(offset / chunk_size)) + offset % chunk_size;
  }

private:
  std::byte *map_chunk(std::size_t index);

  const std::optional<FileKey> key_;
  std::mutex mapping_;
  std::array<std::atomic<std::byte *>, chunk_limit> chunks_{};
};

// Any thread may call anything.
class Heap : public HeapView {
public:
  explicit Heap(std::optional<Segment> segment);

  // Zeroed, and aligned to two cache lines. The first block has offset 0. Throws MPI_ERR_NO_MEM.
  Offset allocate(std::size_t size);
  // No process may use the block any more.
  void release(Offset block, std::size_t size);

private:
  const std::optional<Segment> segment_;
  std::mutex allocating_;
  Offset end_ = 0;
  std::map<std::size_t, std::vector<Offset>> released_; // by size
};

} // namespace weft::shm
