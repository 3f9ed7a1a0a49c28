// An MPI buffer: address, count and datatype. Messages travel as its packed bytes.
#pragma once

#include "base/copy.h"
#include "datatype/datatype.h"
#include "host/gpu.h"

#include <memory>

namespace weft {

using Bytes = std::unique_ptr<std::byte[]>;

inline Bytes allocate_bytes(std::size_t size) {
  return std::make_unique_for_overwrite<std::byte[]>(size);
}

// Address arithmetic that is defined for MPI_BOTTOM too.
WEFT_INLINE std::byte *offset_address(const void *address, MPI_Count offset) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte *>(reinterpret_cast<std::uintptr_t>(address) + offset);
}

// A view: it neither owns the memory nor holds the datatype.
struct Buffer {
  void *address = nullptr;
  MPI_Count count = 0;
  const Datatype *type = nullptr;

  // A user's arguments. Throws for a negative count, a bad type, a null address or GPU memory.
  WEFT_INLINE static Buffer checked(const void *address, MPI_Count count, MPI_Datatype handle) {
    const Buffer buffer{const_cast<void *>(address), count, &Datatype::of_items(handle, count)};
    if (count < 0 || count > INT32_MAX || address == nullptr || address == MPI_IN_PLACE ||
        host::gpu_may_be_present) [[unlikely]]
      Buffer(buffer).check_closely(); // a copy, so that the result can stay in registers
    return buffer;
  }
  // The same for memory whose address is not known yet.
  WEFT_INLINE static Buffer without_address(MPI_Count count, MPI_Datatype handle) {
    const Buffer buffer{nullptr, count, &Datatype::of_items(handle, count)};
    if (count < 0 || count > INT32_MAX) [[unlikely]]
      buffer.check_count();
    return buffer;
  }
  static Buffer of_bytes(const void *address, std::size_t size) {
    return {const_cast<void *>(address), static_cast<MPI_Count>(size), &Datatype::byte()};
  }

  std::size_t bytes() const { return static_cast<std::size_t>(count * type->size); }
  bool is_contiguous() const {
    return type->dense || count == 0 || (count == 1 && type->one_block);
  }
  // The first byte of a contiguous buffer.
  std::byte *data() const { return offset_address(address, type->true_lower_bound); }
  Buffer slice(MPI_Count first, MPI_Count items) const {
    return {offset_address(address, first * type->extent), items, type};
  }

  // Of all items together. It may point to the type's description.
  Shape shape() const { return repeated(type->shape(), count, type->extent); }

  // Writes bytes() bytes.
  WEFT_INLINE void pack(void *destination) const { pack_range(destination, 0, bytes()); }
  // Reads size <= bytes() bytes, which may end inside an item.
  WEFT_INLINE void unpack(const void *source, std::size_t size) const {
    unpack_range(source, 0, size);
  }

  // These move the packed bytes from `offset` on, which must exist. The range may begin and end
  // inside an item, and its start is found without a walk over what lies before it.
  WEFT_INLINE void pack_range(void *destination, std::size_t offset, std::size_t size) const {
    if (is_contiguous()) [[likely]]
      copy_bytes(destination, offset_address(data(), static_cast<MPI_Count>(offset)), size);
    else
      gather(destination, offset, size);
  }
  WEFT_INLINE void unpack_range(const void *source, std::size_t offset, std::size_t size) const {
    if (is_contiguous()) [[likely]]
      copy_bytes(offset_address(data(), static_cast<MPI_Count>(offset)), source, size);
    else
      scatter(source, offset, size);
  }
  // pack_range for a destination that another core reads; see copy_to_peer().
  void pack_for_peer(std::byte *destination, std::size_t offset, std::size_t size,
                     const void *reader) const;

private:
  void check_count() const;
  void check_closely() const;
  void gather(void *destination, std::size_t offset, std::size_t size) const;
  void scatter(const void *source, std::size_t offset, std::size_t size) const;
};

// Lets a receive combine its bytes with a local operand as they arrive, which saves a pass over
// them. Each range must arrive once, and begin at a multiple of the cache line.
struct Combination {
  // Only for unpacking into. The combination must last as long as the buffer.
  static Buffer as_buffer(const Combination *combination, std::size_t size) {
    return {const_cast<Combination *>(combination), static_cast<MPI_Count>(size),
            &Datatype::operand()};
  }

  Kernel kernel;
  std::size_t item_size; // divides the cache line
  std::byte *out;        // may be `local`
  const std::byte *local;
  bool local_is_left;
};

// Copies a range of packed bytes, which both must have, from one layout to the other.
void copy_range(const Buffer &to, const Buffer &from, std::size_t offset, std::size_t size);

// Copies as a message would. Throws MPI_ERR_TRUNCATE if `from` is the larger.
void copy_buffer(const Buffer &to, const Buffer &from);

} // namespace weft
