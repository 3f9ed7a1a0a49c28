#include "io/view.h"

#include <ranges>

namespace weft::io {
namespace {

// Beyond any file system's largest file, and low enough that sums of offsets cannot overflow.
constexpr Offset offset_limit = Offset{1} << 61;

} // namespace

View::View(Offset its_displacement, const Datatype &its_etype, const Datatype &its_filetype,
           Representation::Ref its_representation, bool writable)
    : displacement(its_displacement), etype(its_etype), filetype(its_filetype),
      representation(std::move(its_representation)), etype_size(etype.size),
      pins_{HandlePin(etype), HandlePin(filetype)}, tile_extent_(filetype.extent) {
  if (displacement < 0 || displacement > offset_limit)
    fail(MPI_ERR_ARG, "the displacement %lld is outside 0..2^61", displacement + 0LL);
  if (etype.size != 0 && filetype.size % etype.size != 0)
    fail(MPI_ERR_ARG, "the filetype's %lld bytes are no whole number of etypes, which have %lld",
         filetype.size + 0LL, etype.size + 0LL);
  const Shape *tile = &filetype.shape();
  if (!representation->is_native()) {
    const host::TypeDefinition::Ref stored = representation->stored_type(filetype);
    tile = &stored_shape_.emplace(*stored).root();
    tile_extent_ = stored->extent;
    etype_size = representation->stored_type(etype)->size;
  }
  // As in ROMIO, a rank that has no data may pass its empty type as the etype too.
  etype_size = std::max<std::size_t>(etype_size, 1);
  tile_size_ = tile->size;
  if (is_empty())
    return;
  const Offset step = std::max(tile_extent_, static_cast<Offset>(tile_size_));
  tiles_ = repeated(*tile, tile_extent_ > 0 ? std::max<Offset>(offset_limit / step, 1) : 1,
                    tile_extent_);
  tiles_in_order_ = tile->high - tile->low <= tile_extent_;
  if (tiles_.origin + tiles_.low < 0)
    fail(MPI_ERR_IO, "the filetype has a negative displacement");
  if (!tiles_.is_block())
    inspect_tile(writable);
}

void View::inspect_tile(bool writable) {
  Range last{displacement, displacement};
  std::size_t pieces = 0;
  for_each_run(0, tile_size_, [&](const Run &run) {
    const auto size = static_cast<Offset>(run.size);
    if (run.offset < last.begin || (run.count > 1 && run.stride < 0))
      fail(MPI_ERR_IO, "the filetype's displacements decrease after %lld, but must be in order",
           std::max(last.begin, run.offset) - displacement + 0LL);
    tile_in_order_ &= run.offset >= last.end && (run.count == 1 || run.stride >= size);
    pieces += run.count - (pieces != 0 && run.offset == last.end ? 1 : 0);
    last = {run.offset_of(run.count - 1), run.offset_of(run.count - 1) + size};
  });
  if (writable && !tile_in_order_)
    fail(MPI_ERR_IO, "parts of the filetype overlap, which only a file for reading allows");
  mean_piece_ = tile_size_ / pieces;
}

std::size_t View::position_of_etype(Offset index, std::size_t size) const {
  if (index < 0)
    fail(MPI_ERR_ARG, "the offset %lld is negative", index + 0LL);
  if (is_empty())
    return 0;
  if (size > tiles_.size || static_cast<std::size_t>(index) > (tiles_.size - size) / etype_size)
    fail(MPI_ERR_ARG, "%zu bytes at offset %lld lie beyond %s", size, index + 0LL,
         tile_extent_ > 0 ? "the largest file, of 2^61 bytes"
                          : "the view, whose filetype has no positive extent to repeat it by");
  return index * etype_size;
}

Offset View::offset_at(std::size_t position) const {
  Offset offset = displacement;
  if (!is_empty())
    for_each_run(std::min(position, tiles_.size - 1), 1, [&](Run run) { offset = run.offset; });
  return offset + (!is_empty() && position == tiles_.size ? 1 : 0);
}

std::size_t View::position_at(Offset offset, std::size_t from, std::size_t to) const {
  if (from == to || offset_at(from) >= offset)
    return from;
  if (offset_at(to - 1) < offset)
    return to;
  const auto is_before = [&](std::size_t position) { return offset_at(position) < offset; };
  return *std::ranges::partition_point(std::views::iota(from, to), is_before);
}

Offset View::etypes_before(Offset file_size) const {
  return static_cast<Offset>((position_at(file_size, 0, tiles_.size) + etype_size - 1) /
                             etype_size);
}

bool View::is_in_order(std::size_t position, std::size_t size) const {
  return size == 0 ||
         (tile_in_order_ &&
          (tiles_in_order_ || position / tile_size_ == (position + size - 1) / tile_size_));
}

Range View::range_of(std::size_t position, std::size_t size) const {
  if (size == 0)
    return {};
  if (is_in_order(position, size))
    return {offset_at(position), offset_at(position + size - 1) + 1};
  Range range;
  for_each_run(position, size, [&](const Run &run) {
    range =
        range.joined({run.offset, run.offset_of(run.count - 1) + static_cast<Offset>(run.size)});
  });
  return range;
}

} // namespace weft::io
