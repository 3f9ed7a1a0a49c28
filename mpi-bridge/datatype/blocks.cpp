#include "datatype/blocks.h"

namespace weft {

BlockRun run_at(const Shape &shape, const void *address, std::size_t position) {
  std::size_t block_size = shape.size;
  for (const Shape *inner = &shape; inner != nullptr;) {
    std::byte *const base = offset_address(address, inner->origin);
    if (inner->is_block()) {
      address = base;
      break;
    }
    if (inner->kind == Shape::Kind::List) {
      const std::size_t index = inner->field_at(position);
      const Shape::Field &field = inner->fields[index];
      address = offset_address(base, field.offset);
      position -= inner->start_of(index);
      block_size = field.end - inner->start_of(index);
      inner = field.shape;
      continue;
    }
    const std::size_t index = position / inner->element_size;
    address = offset_address(base, inner->offset_of(index));
    position %= inner->element_size;
    block_size = inner->element_size;
    if (!inner->nested && position == 0)
      return {inner->offsets != nullptr ? Places{base, 0, inner->offsets + index}
                                        : Places{offset_address(address, 0), inner->stride},
              block_size, inner->count - index};
    inner = inner->element;
  }
  return {{offset_address(address, static_cast<MPI_Count>(position))}, block_size - position, 1};
}

} // namespace weft
