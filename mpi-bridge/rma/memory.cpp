#include "rma/memory.h"

#include "base/error.h"
#include "shm/node.h"

#include <algorithm>
#include <bit>
#include <mpi.h>
#include <sys/mman.h>

namespace weft::rma {

std::shared_ptr<std::byte> allocate_private_part(const MemoryRequest &request) {
  // Whole cache lines, so that no other data shares one with the window.
  const std::size_t alignment = std::max(request.alignment, 2 * cache_line);
  // Zeroed, as the shared memory is that MPICH gives to the ranks of a node.
  const std::shared_ptr<void> room(std::calloc(request.size / alignment + 2, alignment), std::free);
  if (room == nullptr)
    fail(MPI_ERR_NO_MEM, "the process is out of memory");
  const auto address = reinterpret_cast<std::uintptr_t>(room.get());
  return {room, static_cast<std::byte *>(room.get()) + (round_up(address, alignment) - address)};
}

NodeMemory::NodeMemory(std::span<const MemoryRequest> requests) : alignment_(page_size()) {
  // Far more than any machine maps, and small enough that sums do not overflow.
  constexpr std::size_t size_limit = std::size_t{1} << 60;
  const bool apart = std::ranges::all_of(requests, &MemoryRequest::noncontiguous);
  for (const MemoryRequest &request : requests) {
    if (apart || offsets.empty()) {
      alignment_ = std::max(alignment_, request.alignment);
      size_ = round_up(size_, std::max(request.alignment, page_size()));
    }
    offsets.push_back(size_);
    size_ = std::min(size_ + request.size, size_limit);
  }
}

void NodeMemory::map_for_this_process() {
  const std::size_t length = round_up(size_, page_size()) + alignment_;
  void *room = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    fail(MPI_ERR_NO_MEM, "cannot get %zu bytes for the ranks of its node: %s", size_,
         strerror(errno));
  const auto address = reinterpret_cast<std::uintptr_t>(room);
  mapping.reset(static_cast<std::byte *>(room) + (round_up(address, alignment_) - address),
                [room, length](std::byte * /*start*/) { munmap(room, length); });
}

MemoryKey NodeMemory::make_for_neighbours() {
  // A machine has only some thousands of segments, while a heap never gives memory back.
  constexpr std::size_t largest_block = 1 << 20;
  if (size_ <= largest_block && alignment_ == page_size()) {
    const std::size_t size = std::bit_ceil(std::max(size_, page_size()));
    const shm::Offset block = shm::own_heap().allocate(size);
    mapping.reset(shm::own_heap().resolve(block),
                  [block, size](std::byte * /*start*/) { shm::own_heap().release(block, size); });
    return {.block = block};
  }
  // Private memory is refused if the machine cannot have that much, which a segment is not.
  map_for_this_process();
  return {.segment = shm::Segment::create(std::max<std::size_t>(size_, 1), mapping.get()).id};
}

void NodeMemory::open(int maker, MemoryKey key) {
  if (key.block != 0)
    return mapping.reset(shm::resolve(maker, key.block), [](std::byte * /*start*/) {});
  map_for_this_process();
  shm::Segment::open(key.segment, std::max<std::size_t>(size_, 1), mapping.get());
}

} // namespace weft::rma
