// The memory that MPI_Win_allocate and MPI_Win_allocate_shared hand out.
#pragma once

#include "comm/comm.h"
#include "rma/atomics.h"

namespace weft::rma {

// One rank's part, which lasts as long as `keeper`.
struct Memory {
  std::byte *base = nullptr;
  std::shared_ptr<std::byte> keeper;
  // Nonzero, and the same for all ranks that map it, if `keeper` points to a segment that several
  // processes share.
  std::uint64_t segment = 0;

  GranuleLocks *granule_locks() const {
    return segment != 0 ? reinterpret_cast<GranuleLocks *>(keeper.get()) : &private_memory_locks;
  }
};

struct MemoryWish {
  std::size_t size;
  std::size_t alignment; // a power of two
  bool noncontiguous;
};

// Collective. The processes of a node share a segment if they can, so that they need no messages.
// `keeper` is null if there is no memory.
Memory allocate_memory(Comm &comm, const MemoryWish &wish);

// Collective. Throws on all ranks or on none.
Memory allocate_shared_memory(Comm &comm, const MemoryWish &wish);

} // namespace weft::rma
