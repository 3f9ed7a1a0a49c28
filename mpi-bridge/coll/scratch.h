// Memory that lasts until a collective ends. A small collective allocates none.
#pragma once

#include "datatype/buffer.h"

#include <vector>

namespace weft::coll {

class Scratch {
public:
  // Null unless so much is left of the room within the object.
  WEFT_INLINE std::byte *try_take_small(std::size_t size) {
    if (size > small_.size() - small_used_)
      return nullptr;
    return small_.data() +
           std::exchange(small_used_, round_up(small_used_ + size, alignof(std::max_align_t)));
  }
  std::byte *take_large(std::size_t size) {
    return large_.emplace_back(allocate_bytes(size)).get();
  }

  WEFT_INLINE void clear() {
    small_used_ = 0;
    large_.clear();
  }

private:
  std::vector<Bytes> large_;
  std::size_t small_used_ = 0;
  alignas(std::max_align_t) std::array<std::byte, 512> small_;
};

} // namespace weft::coll
