#include "datatype/buffer.h"

#include "base/error.h"
#include "base/process.h"
#include "host/mpich.h"

#include <vector>

namespace weft {

void Buffer::check_closely() const {
  MPI_Count total = 0;
  if (count < 0)
    fail(MPI_ERR_COUNT, "count %lld is negative", count);
  if (__builtin_mul_overflow(count, type->size, &total))
    fail(MPI_ERR_COUNT, "%lld items of %lld bytes exceed the address space", count, type->size);
  if (total == 0)
    return;
  if (address == MPI_IN_PLACE)
    fail(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
  if (address == nullptr && type->true_lower_bound == 0)
    fail(MPI_ERR_BUFFER, "the buffer is a null pointer, but the count is %lld", count);
}

void Buffer::gather(void *destination) const {
  MPI_Count position = 0;
  check(mpich.Pack_c(address, count, type->handle, destination, static_cast<MPI_Count>(bytes()),
                     &position, process.self));
}

void Buffer::scatter(const void *source, std::size_t size) const {
  const MPI_Count whole_items = static_cast<MPI_Count>(size) / type->size;
  MPI_Count position = 0;
  if (whole_items != 0)
    check(mpich.Unpack_c(source, static_cast<MPI_Count>(size), &position, address, whole_items,
                         type->handle, process.self));
  // MPI_Unpack takes whole items only, so the rest goes block by block.
  const void *last_item = slice(whole_items, 1).address;
  std::vector<MPIX_Iov> blocks;
  auto done = static_cast<std::size_t>(position);
  for (MPI_Count first = 0, found = 0; done < size; first += found) {
    // MPICH walks the type from its start in each call, so the batches double.
    blocks.resize(std::min<std::size_t>(first + 16, size - done));
    check(mpich.X_Type_iov(type->handle, first, blocks.data(), blocks.size(), &found));
    for (MPI_Count index = 0; index < found; ++index) {
      const std::size_t part = std::min<std::size_t>(blocks[index].iov_len, size - done);
      copy_bytes(offset_address(last_item, reinterpret_cast<MPI_Aint>(blocks[index].iov_base)),
                 offset_address(source, static_cast<MPI_Count>(done)), part);
      done += part;
    }
  }
}

void copy_buffer(const Buffer &to, const Buffer &from) {
  const std::size_t size = from.bytes();
  if (size > to.bytes())
    fail(MPI_ERR_TRUNCATE, "message truncated: %zu bytes do not fit a buffer of %zu", size,
         to.bytes());
  if (from.is_contiguous()) {
    to.unpack(from.data(), size);
  } else if (to.is_contiguous()) {
    from.pack(to.data());
  } else {
    const Bytes packed = allocate_bytes(size);
    from.pack(packed.get());
    to.unpack(packed.get(), size);
  }
}

} // namespace weft
