// Walks the memory of a buffer block by block, in the order of its packed bytes. It only computes
// addresses, so the buffer may lie in another process or in a file.
#pragma once

#include "datatype/buffer.h"

#include <algorithm>

namespace weft {

struct Block {
  std::byte *address;
  std::size_t size;
};

// Where blocks of one size lie: at `offsets` from `base` if there are any, else `stride` apart.
struct Places {
  std::byte *operator[](std::size_t index) const {
    return offset_address(base, offsets != nullptr ? offsets[index]
                                                   : static_cast<MPI_Count>(index) * stride);
  }

  std::byte *base = nullptr;
  MPI_Count stride = 0;
  const MPI_Count *offsets = nullptr;
};

// Blocks of one size that follow each other in packed order.
struct BlockRun {
  Places places;
  std::size_t block_size = 0;
  std::size_t count = 0;
};

// The run that begins with a packed byte of a shape at `address`.
BlockRun run_at(const Shape &shape, const void *address, std::size_t position);

// The buffer's type must outlive the cursor.
class BlockCursor {
public:
  // Covers `size` packed bytes from `offset` on, which must exist.
  BlockCursor(const Buffer &buffer, std::size_t offset, std::size_t size)
      : shape_(buffer.shape()), address_(buffer.address), position_(offset), end_(offset + size) {}
  explicit BlockCursor(const Buffer &buffer) : BlockCursor(buffer, 0, buffer.bytes()) {}

  bool done() const { return position_ == end_; }
  // The offset of the next packed byte.
  std::size_t position() const { return position_; }

  // The next block, which is not empty. It may adjoin the one before.
  Block peek() {
    if (current_.size == 0) {
      if (index_ == run_.count) {
        run_ = run_at(shape_, address_, position_);
        index_ = 0;
      }
      current_ = {run_.places[index_++], std::min(run_.block_size, end_ - position_)};
    }
    return current_;
  }

  // Moves past the next block, or its first `limit` bytes.
  Block next(std::size_t limit = SIZE_MAX) {
    Block block = peek();
    block.size = std::min(block.size, limit);
    current_ = {offset_address(block.address, static_cast<MPI_Count>(block.size)),
                current_.size - block.size};
    position_ += block.size;
    return block;
  }

private:
  Shape shape_;
  const void *address_;
  std::size_t position_;
  std::size_t end_;
  BlockRun run_;
  std::size_t index_ = 0; // of the block after `current_`
  Block current_{};
};

// From the lowest to the highest byte of a buffer that is not empty, relative to its address.
struct Reach {
  MPI_Count begin;
  MPI_Count end;
};

WEFT_INLINE Reach reach_of(const Datatype &type, MPI_Count count) {
  if (type.dense) [[likely]]
    return {type.true_lower_bound, type.true_lower_bound + count * type.size};
  constexpr MPI_Count too_far = INT64_MAX / 4;
  MPI_Count last = 0;
  if (__builtin_mul_overflow(count - 1, type.extent, &last)) [[unlikely]]
    last = too_far;
  return {type.true_lower_bound + std::clamp<MPI_Count>(last, -too_far, 0),
          type.true_lower_bound + std::clamp<MPI_Count>(last, 0, too_far) + type.true_extent};
}

} // namespace weft
