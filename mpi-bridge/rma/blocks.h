// Walks the memory of a buffer block by block, in the order of its packed bytes. It only computes
// addresses, so the buffer may lie in another process.
#pragma once

#include "datatype/buffer.h"

#include <algorithm>

namespace weft::rma {

struct Block {
  std::byte *address;
  std::size_t size;
};

class BlockCursor {
public:
  // Covers the first `bytes` packed bytes. An `element` with padding, such as MPI_DOUBLE_INT, makes
  // each element a block of its own: its address and its packed size.
  BlockCursor(const Buffer &buffer, std::size_t bytes, const Datatype *element = nullptr)
      : buffer_(buffer), left_(bytes),
        padded_size_(element != nullptr && !element->dense ? element->size : 0),
        current_{buffer.data(), buffer.is_contiguous() ? bytes : 0} {}

  bool done() const { return left_ == 0; }

  // The size of the next block.
  std::size_t upcoming() {
    if (current_.size == 0)
      refill();
    return padded_size_ != 0 ? padded_size_ : current_.size;
  }

  // The next block, or its first `limit` bytes. The limit is a whole number of elements.
  Block next(std::size_t limit = SIZE_MAX) {
    const std::size_t size = std::min(upcoming(), limit);
    const Block block{current_.address, size};
    for (std::size_t rest = size; rest != 0;) {
      if (current_.size == 0)
        refill();
      const std::size_t step = std::min(rest, current_.size);
      current_ = {offset_address(current_.address, step), current_.size - step};
      left_ -= step;
      rest -= step;
    }
    return block;
  }

private:
  void refill();

  Buffer buffer_;
  std::size_t left_;
  std::size_t padded_size_;
  Block current_;

  MPI_Count item_ = -1;
  std::size_t left_in_item_ = 0;
  MPI_Count next_block_ = 0; // of the item
  MPI_Count batch_begin_ = 0;
  MPI_Count batch_size_ = 0;
  std::array<MPIX_Iov, 128> batch_;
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

} // namespace weft::rma
