// The memory that MPI_Win_allocate and MPI_Win_allocate_shared hand out. All throws MPI_ERR_NO_MEM.
#pragma once

#include "shm/segment.h"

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

// One mapping with the parts of a node's ranks, in rank order.
struct NodeMemory {
  // Without a segment, the ranks are all in this process.
  NodeMemory(std::span<const MemoryRequest> requests, const shm::Segment *segment);

  std::shared_ptr<std::byte> mapping;
  std::vector<std::size_t> offsets;
};

} // namespace weft::rma
