// The memory that MPI_Win_allocate and MPI_Win_allocate_shared hand out. All throws MPI_ERR_NO_MEM.
#pragma once

#include "shm/heap.h"

#include <memory>
#include <span>
#include <vector>

namespace weft::rma {

struct MemoryRequest {
  std::size_t size;
  std::size_t alignment; // a power of two
  bool noncontiguous;
};

// For a rank whose part no other process maps.
std::shared_ptr<std::byte> allocate_private_part(const MemoryRequest &request);

// How the other processes of a node find the memory that one has made.
struct MemoryKey {
  bool exists() const { return block != 0 || segment != shm::no_segment; }

  shm::Offset block = 0; // in the maker's heap, which holds small windows
  shm::SegmentId segment = shm::no_segment;
};

// One mapping with the parts of a node's ranks, in rank order.
class NodeMemory {
public:
  explicit NodeMemory(std::span<const MemoryRequest> requests);

  // One of these three sets `mapping`.
  void map_for_this_process();
  MemoryKey make_for_neighbours();
  void open(int maker, MemoryKey key);

  std::shared_ptr<std::byte> mapping;
  std::vector<std::size_t> offsets;

private:
  std::size_t size_ = 0;
  std::size_t alignment_;
};

} // namespace weft::rma
