// The bytes of a file that a rank sees. Never changes, so any thread may call anything.
//
// A position counts the visible bytes; an offset counts all bytes of the file.
#pragma once

#include "datatype/blocks.h"
#include "io/representation.h"
#include "io/storage.h"

#include <optional>

namespace weft::io {

// Pieces of a file that have one size and one distance.
struct Run {
  Offset offset;
  Offset stride;
  std::size_t size;
  std::size_t count;

  Offset offset_of(std::size_t piece) const { return offset + static_cast<Offset>(piece) * stride; }
  std::size_t bytes() const { return size * count; }
};

class View {
public:
  // Throws for types that the standard rules out. Pieces may overlap only if it is not `writable`.
  View(Offset displacement, const Datatype &etype, const Datatype &filetype,
       Representation::Ref representation, bool writable);

  // The position of an etype. Throws if the view cannot have `size` bytes there.
  std::size_t position_of_etype(Offset index, std::size_t size = 0) const;
  Offset offset_at(std::size_t position) const;
  // The first position in [from, to) that is at or after the offset, else `to`. They are in order.
  std::size_t position_at(Offset offset, std::size_t from, std::size_t to) const;
  // The index of the first etype that lies after the end of a file.
  Offset etypes_before(Offset file_size) const;

  // These take positions that exist.
  bool is_in_order(std::size_t position, std::size_t size) const;
  Range range_of(std::size_t position, std::size_t size) const;
  // About how many separate pieces they have.
  std::size_t pieces_in(std::size_t size) const { return size / mean_piece_ + 1; }
  template <class Visit> void for_each_run(std::size_t position, std::size_t size, Visit) const;

  bool is_empty() const { return tile_size_ == 0; }

  const Offset displacement;
  const Datatype &etype;
  const Datatype &filetype;
  const Representation::Ref representation;
  std::size_t etype_size; // in the file

private:
  void inspect_tile(bool writable);

  std::array<HandlePin, 2> pins_;
  std::optional<ShapeTree> stored_shape_; // unless the file's is the native one
  Shape tiles_;
  std::size_t tile_size_;
  Offset tile_extent_;
  std::size_t mean_piece_ = SIZE_MAX;
  bool tile_in_order_ = true;
  bool tiles_in_order_ = true;
};

template <class Visit>
void View::for_each_run(std::size_t position, std::size_t size, Visit visit) const {
  while (size != 0) {
    const BlockRun blocks = run_at(tiles_, offset_address(nullptr, displacement), position);
    const auto offset_of = [&](std::size_t block) {
      return static_cast<Offset>(reinterpret_cast<std::uintptr_t>(blocks.places[block]));
    };
    const std::size_t piece = std::min(blocks.block_size, size);
    const std::size_t count = std::min(blocks.count, size / piece);
    if (blocks.places.offsets == nullptr)
      visit(Run{offset_of(0), blocks.places.stride, piece, count});
    else
      for (std::size_t block = 0; block < count; ++block)
        visit(Run{offset_of(block), 0, piece, 1});
    position += piece * count;
    size -= piece * count;
  }
}

} // namespace weft::io
