#include "datatype/buffer.h"

#include "base/assertion.h"
#include "base/error.h"
#include "datatype/block_copy.h"

namespace weft {
namespace {

// Moves bytes between a shape and their packed form, whose address it advances.
template <bool packing> class Packer {
public:
  explicit Packer(const void *packed) : packed_(offset_address(packed, 0)) {}

  // The range is not empty.
  void move(const Shape &shape, const void *address, std::size_t skip, std::size_t size) {
    std::byte *const base = offset_address(address, shape.origin);
    if (shape.is_block())
      move_part(nullptr, base, skip, size);
    else if (shape.kind == Shape::Kind::List)
      move_fields(shape, base, skip, size);
    else
      move_elements(shape, base, skip, size);
  }

private:
  // Items of few blocks go column by column, in batches that stay in the first-level cache.
  static constexpr std::size_t most_columns = 12;
  static constexpr std::size_t batch_rows = 64;

  WEFT_INLINE void move_part(const Shape *shape, std::byte *address, std::size_t skip,
                             std::size_t size) {
    if (shape != nullptr)
      return move(*shape, address, skip, size);
    address = offset_address(address, static_cast<MPI_Count>(skip));
    copy_short(packing ? packed_ : address, packing ? address : packed_, size);
    packed_ += size;
  }

  void move_fields(const Shape &list, std::byte *base, std::size_t skip, std::size_t size) {
    const std::size_t end = skip + size;
    std::size_t index = skip != 0 ? list.field_at(skip) : 0;
    for (std::size_t start = list.start_of(index); skip < end; skip = start, ++index) {
      const Shape::Field &field = list.fields[index];
      move_part(field.shape, offset_address(base, field.offset), skip - start,
                std::min(field.end, end) - skip);
      start = field.end;
    }
  }

  void move_elements(const Shape &shape, std::byte *base, std::size_t skip, std::size_t size) {
    const std::size_t step = shape.element_size;
    const auto element = [&](std::size_t at) { return offset_address(base, shape.offset_of(at)); };
    std::size_t index = 0;
    if (skip != 0) {
      index = skip / step;
      if (const std::size_t inside = skip % step; inside != 0) {
        const std::size_t part = std::min(step - inside, size);
        move_part(shape.element, element(index++), inside, part);
        size -= part;
      }
    }
    const std::size_t whole = size == shape.size ? shape.count : size / step;
    if (whole != 0)
      move_whole(shape, base, index, whole);
    if (size != whole * step)
      move_part(shape.element, element(index + whole), 0, size - whole * step);
  }

  void move_whole(const Shape &shape, std::byte *base, std::size_t first, std::size_t count) {
    const std::size_t step = shape.element_size;
    if (!shape.nested) {
      move_column(shape, base, first, count, 0, step);
      packed_ += count * step;
      return;
    }
    const Shape &row = *shape.element;
    if (row.nested || row.count > std::min(most_columns, count)) {
      for (std::size_t index = first; index < first + count; ++index)
        move(row, offset_address(base, shape.offset_of(index)), 0, step);
      return;
    }
    const bool is_list = row.kind == Shape::Kind::List;
    for (std::size_t done = 0; done < count; done += batch_rows) {
      const std::size_t rows = std::min(batch_rows, count - done);
      for (std::size_t column = 0, start = 0; column < row.count; ++column) {
        const MPI_Count offset = is_list ? row.fields[column].offset : row.offset_of(column);
        const std::size_t size = is_list ? row.fields[column].end - start : row.element_size;
        move_column(shape, offset_address(base, row.origin + offset), first + done, rows, start,
                    size);
        start += size;
      }
      packed_ += rows * step;
    }
  }

  // One block of each of `count` elements, which lies `start` bytes into the packed element.
  WEFT_INLINE void move_column(const Shape &shape, std::byte *base, std::size_t first,
                               std::size_t count, std::size_t start, std::size_t size) const {
    const Places spread = shape.offsets != nullptr
                              ? Places{base, 0, shape.offsets + first}
                              : Places{offset_address(base, shape.offset_of(first)), shape.stride};
    const Places packed{packed_ + start, static_cast<MPI_Count>(shape.element_size)};
    copy_blocks(packing ? packed : spread, packing ? spread : packed, size, count);
  }

  std::byte *packed_;
};

// Where the runs of two layouts do not line up, short pieces pass through the first-level cache.
// Out of line, so that other copies do without its frame.
constexpr std::size_t relay_size = 2048;

[[gnu::noinline]] void relay(const Buffer &to, const Buffer &from, std::size_t offset,
                             std::size_t size) {
  alignas(cache_line) std::array<std::byte, relay_size> piece;
  from.pack_range(piece.data(), offset, size);
  to.unpack_range(piece.data(), offset, size);
}

void copy_between_shapes(const Buffer &to, const Buffer &from, std::size_t offset,
                         std::size_t size) {
  // Finding the next runs costs about as much as relaying this many bytes.
  constexpr std::size_t long_run = 256;
  const Shape to_shape = to.shape();
  const Shape from_shape = from.shape();
  for (std::size_t step = 0; size != 0; offset += step, size -= step) {
    const BlockRun into = run_at(to_shape, to.address, offset);
    const BlockRun out_of = run_at(from_shape, from.address, offset);
    const std::size_t blocks = std::min({into.count, out_of.count, size / into.block_size});
    step = blocks * into.block_size;
    if (into.block_size == out_of.block_size && step >= std::min(long_run, size)) {
      copy_blocks(into.places, out_of.places, into.block_size, blocks);
    } else if (into.block_size >= std::max(long_run, out_of.block_size)) {
      from.pack_range(into.places[0], offset, step = std::min(into.block_size, size));
    } else if (out_of.block_size >= long_run) {
      to.unpack_range(out_of.places[0], offset, step = std::min(out_of.block_size, size));
    } else if (into.count == 1 && out_of.count == 1 && into.block_size == out_of.block_size &&
               to_shape.kind != Shape::Kind::List && !to_shape.nested) {
      // The rest of a block in which the range began. The runs line up after it.
      relay(to, from, offset, step = std::min(into.block_size, size));
    } else {
      relay(to, from, offset, step = std::min(relay_size, size));
    }
  }
}

void combine(const Combination &how, const std::byte *arrived, std::size_t offset,
             std::size_t size) {
  WEFT_ASSERT(offset % how.item_size == 0);
  const std::byte *const local = how.local + offset;
  how.kernel(how.out + offset, how.local_is_left ? local : arrived,
             how.local_is_left ? arrived : local, size / how.item_size);
}

} // namespace

void Buffer::check_count() const {
  MPI_Count total = 0;
  if (count < 0)
    fail(MPI_ERR_COUNT, "count %lld is negative", count);
  if (__builtin_mul_overflow(count, type->size, &total))
    fail(MPI_ERR_COUNT, "%lld items of %lld bytes exceed the address space", count, type->size);
}

void Buffer::check_closely() const {
  check_count();
  if (bytes() == 0)
    return;
  if (address == MPI_IN_PLACE)
    fail(MPI_ERR_BUFFER, "MPI_IN_PLACE is not allowed for this buffer");
  if (address == nullptr && type->true_lower_bound == 0)
    fail(MPI_ERR_BUFFER, "the buffer is a null pointer, but the count is %lld", count);
  host::require_host_memory(data());
  // A derived type may join variables of both kinds.
  host::require_host_memory(offset_address(data(), type->true_extent - 1));
}

void Buffer::gather(void *destination, std::size_t offset, std::size_t size) const {
  if (size != 0)
    Packer<true>(destination).move(shape(), address, offset, size);
}

void Buffer::pack_for_peer(std::byte *destination, std::size_t offset, std::size_t size,
                           Reader reader) const {
  const auto copy = [reader](std::byte *to, const std::byte *from, std::size_t part) {
    copy_to_peer(to, from, part, reader);
  };
  const auto fill = [&](std::byte *stage, std::size_t done, std::size_t part) {
    gather(stage, offset + done, part);
  };
  if (size <= longest_plain_copy)
    pack_range(destination, offset, size);
  else if (is_contiguous())
    copy(destination, data() + offset, size);
  else
    write_staged(destination, size, fill, copy);
}

void Buffer::scatter(const void *source, std::size_t offset, std::size_t size) const {
  if (type->is_operand)
    combine(*static_cast<const Combination *>(address), static_cast<const std::byte *>(source),
            offset, size);
  else if (size != 0)
    Packer<false>(source).move(shape(), address, offset, size);
}

void copy_range(const Buffer &to, const Buffer &from, std::size_t offset, std::size_t size) {
  if (from.is_contiguous())
    to.unpack_range(offset_address(from.data(), static_cast<MPI_Count>(offset)), offset, size);
  else if (to.is_contiguous())
    from.pack_range(offset_address(to.data(), static_cast<MPI_Count>(offset)), offset, size);
  else if (to.type->is_operand)
    for (std::size_t done = 0; done < size; done += relay_size)
      relay(to, from, offset + done, std::min(relay_size, size - done));
  else
    copy_between_shapes(to, from, offset, size);
}

void copy_buffer(const Buffer &to, const Buffer &from) {
  const std::size_t size = from.bytes();
  if (size > to.bytes())
    fail(MPI_ERR_TRUNCATE, "message truncated: %zu bytes do not fit a buffer of %zu", size,
         to.bytes());
  copy_range(to, from, 0, size);
}

} // namespace weft
