#include "shm/heap.h"

#include "base/error.h"

#include <bit>
#include <mpi.h>

namespace weft::shm {
namespace {

// Large blocks take whole pages, so that each can lie near its own thread.
std::size_t block_size_for(std::size_t size) {
  return size < page_size() ? std::bit_ceil(std::max(size, 2 * cache_line))
                            : round_up(size, page_size());
}

} // namespace

std::byte *HeapView::map_chunk(std::size_t index) {
  const std::lock_guard guard(mapping_);
  if (chunks_[index].load() == nullptr)
    chunks_[index].store(Segment::open(segments()[index], chunk_size).bytes,
                         std::memory_order_release);
  return chunks_[index].load();
}

Heap::Heap(bool is_shared) : HeapView(nullptr), is_shared_(is_shared) { add_chunk(0); }

void Heap::add_chunk(std::size_t index) {
  const Segment chunk =
      is_shared_ ? Segment::create(chunk_size) : Segment{no_segment, map_private(chunk_size)};
  chunks_[index] = chunk.bytes;
  segments()[index] = chunk.id;
}

Offset Heap::allocate(std::size_t size, std::size_t zeroed) {
  size = block_size_for(size);
  const std::lock_guard guard(allocating_);
  if (std::vector<Offset> &spare = released_[size]; !spare.empty()) {
    const Offset block = spare.back();
    spare.pop_back();
    std::memset(resolve(block), 0, std::min(size, zeroed));
    return block;
  }
  Offset block = round_up(end_, std::min(size, page_size()));
  if (block % chunk_size + size > chunk_size)
    block = round_up(block, chunk_size);
  if (size > chunk_size || block + size > chunk_limit * chunk_size)
    fail(MPI_ERR_NO_MEM, "no room for %zu more bytes in the %zu GiB that a process may share", size,
         chunk_limit * chunk_size >> 30);
  if (chunks_[block / chunk_size] == nullptr)
    add_chunk(block / chunk_size);
  end_ = block + size;
  return block;
}

void Heap::release(Offset block, std::size_t size) {
  const std::lock_guard guard(allocating_);
  released_[block_size_for(size)].push_back(block);
}

// Looks at two blocks for each new one, so the list stays short.
void Heap::release_when_unused(Offset block, std::size_t size,
                               const std::atomic<std::uint32_t> &users) {
  const std::lock_guard guard(allocating_);
  retired_.push_back({block, block_size_for(size), &users});
  for (int looks = 0; looks < 2 && !retired_.empty(); ++looks, retired_.pop_front())
    if (const Retired oldest = retired_.front(); oldest.users->load(std::memory_order_acquire) == 0)
      released_[oldest.size].push_back(oldest.block);
    else
      retired_.push_back(oldest);
}

} // namespace weft::shm
