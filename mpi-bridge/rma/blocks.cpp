#include "rma/blocks.h"

#include "base/error.h"
#include "host/mpich.h"

namespace weft::rma {

void BlockCursor::refill() {
  const Datatype &type = *buffer_.type;
  while (current_.size == 0) {
    if (left_in_item_ == 0) {
      ++item_;
      left_in_item_ = type.size;
      next_block_ = 0;
    }
    MPI_Count offset = type.true_lower_bound;
    std::size_t size = type.size;
    if (!type.one_block) {
      if (next_block_ < batch_begin_ || next_block_ >= batch_begin_ + batch_size_) {
        batch_begin_ = next_block_;
        check(mpich.X_Type_iov(type.handle, batch_begin_, batch_.data(), batch_.size(),
                               &batch_size_));
        if (batch_size_ == 0)
          fail(MPI_ERR_INTERN, "MPICH lists too few blocks for datatype %#x", type.handle);
      }
      const MPIX_Iov &block = batch_[next_block_++ - batch_begin_];
      offset = reinterpret_cast<MPI_Aint>(block.iov_base);
      size = block.iov_len;
    }
    left_in_item_ -= size;
    current_ = {offset_address(buffer_.address, item_ * type.extent + offset),
                std::min(size, left_)};
  }
}

} // namespace weft::rma
