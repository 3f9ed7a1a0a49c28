// The blocks of a buffer at a target, as an accumulate needs them.
#pragma once

#include "datatype/blocks.h"

namespace weft::rma {

class ElementCursor {
public:
  // Covers the first `bytes` packed bytes. An `element` with padding, such as MPI_DOUBLE_INT, makes
  // each element a block of its own: its address and its packed size.
  ElementCursor(const Buffer &buffer, std::size_t bytes, const Datatype *element = nullptr)
      : blocks_(buffer, 0, bytes),
        padded_size_(element != nullptr && !element->dense ? element->size : 0) {}

  bool done() const { return blocks_.done(); }

  // The size of the next block.
  std::size_t upcoming() { return padded_size_ != 0 ? padded_size_ : blocks_.peek().size; }

  // The next block, or its first `limit` bytes. The limit is a whole number of elements.
  Block next(std::size_t limit = SIZE_MAX) {
    if (padded_size_ == 0)
      return blocks_.next(limit);
    const Block element{blocks_.peek().address, padded_size_};
    for (std::size_t rest = padded_size_; rest != 0;)
      rest -= blocks_.next(rest).size;
    return element;
  }

private:
  BlockCursor blocks_;
  std::size_t padded_size_;
};

} // namespace weft::rma
