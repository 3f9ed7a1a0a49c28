#include "rma/memory.h"

#include "base/error.h"

#include <algorithm>
#include <mpi.h>
#include <sys/mman.h>

namespace weft::rma {

std::shared_ptr<std::byte> allocate_private_part(const MemoryRequest &request) {
  // Whole cache lines, so that no other data shares one with the window.
  const std::size_t alignment = std::max(request.alignment, 2 * cache_line);
  void *part =
      std::aligned_alloc(alignment, round_up(std::max<std::size_t>(request.size, 1), alignment));
  if (part == nullptr)
    fail(MPI_ERR_NO_MEM, "the process is out of memory");
  return {static_cast<std::byte *>(part), std::free};
}

NodeMemory::NodeMemory(std::span<const MemoryRequest> requests, const shm::Segment *segment) {
  // Far more than any machine maps, and small enough that sums do not overflow.
  constexpr std::size_t size_limit = std::size_t{1} << 60;
  const bool apart = std::ranges::all_of(requests, &MemoryRequest::noncontiguous);
  const std::size_t page = page_size();
  std::size_t alignment = page;
  std::size_t total = 0;
  for (const MemoryRequest &request : requests) {
    if (apart || offsets.empty()) {
      alignment = std::max(alignment, request.alignment);
      total = round_up(total, std::max(request.alignment, page));
    }
    offsets.push_back(total);
    total = std::min(total + request.size, size_limit);
  }

  // Private memory is refused if the machine cannot have that much, which a segment is not.
  const std::size_t length = total + alignment;
  void *room = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED)
    fail(MPI_ERR_NO_MEM, "cannot get %zu bytes for the ranks of its node: %s", total,
         strerror(errno));
  const auto address = reinterpret_cast<std::uintptr_t>(room);
  mapping.reset(static_cast<std::byte *>(room) + (round_up(address, alignment) - address),
                [room, length](std::byte * /*start*/) { munmap(room, length); });
  if (segment != nullptr && total != 0) {
    segment->resize(total);
    segment->map(0, total, mapping.get());
  }
}

} // namespace weft::rma
