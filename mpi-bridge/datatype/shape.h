// Where the bytes of a datatype lie, as strides and nesting. Its memory grows with the arguments of
// the constructors, not with the number of blocks.
#pragma once

#include "host/datatypes.h"

#include <forward_list>

namespace weft {

// A view into a ShapeTree. Only a block may be empty.
struct Shape {
  enum class Kind : std::uint8_t {
    Block,   // adjacent bytes
    Strided, // equal elements, `stride` apart
    Indexed, // equal elements, at `offsets`
    List,    // `fields` that differ
  };

  struct Field {
    MPI_Count offset;
    std::size_t end;    // the packed bytes up to and including it
    const Shape *shape; // null for a block
  };

  bool is_block() const { return kind == Kind::Block; }
  // Of an element of a strided or indexed shape.
  MPI_Count offset_of(std::size_t index) const {
    return offsets != nullptr ? offsets[index] : static_cast<MPI_Count>(index) * stride;
  }
  // The packed bytes before a field of a list.
  std::size_t start_of(std::size_t index) const { return index != 0 ? fields[index - 1].end : 0; }
  // The field of a list that holds a packed byte.
  std::size_t field_at(std::size_t position) const;

  Kind kind = Kind::Block;
  bool nested = false;  // whether an element or a field is more than a block
  MPI_Count origin = 0; // added to all of its offsets
  std::size_t size = 0; // packed bytes
  std::size_t count = 0;
  std::size_t element_size = 0;
  const Shape *element = nullptr; // null for a block
  MPI_Count stride = 0;
  const MPI_Count *offsets = nullptr;
  const Field *fields = nullptr;
  // Its lowest byte, and the one after its highest, from the origin.
  MPI_Count low = 0;
  MPI_Count high = 0;
};

// `count` copies of `element`, `stride` apart, in the simplest form. The result may point to
// `element`, unless that is a block.
Shape repeated(const Shape &element, std::size_t count, MPI_Count stride);

// The shape of one item of a datatype, and the memory behind it.
class ShapeTree {
public:
  explicit ShapeTree(const host::TypeDefinition &type);
  ShapeTree(const ShapeTree &) = delete;
  ShapeTree &operator=(const ShapeTree &) = delete;

  const Shape &root() const { return root_; }

private:
  class Builder;

  std::forward_list<Shape> shapes_;
  std::forward_list<std::vector<MPI_Count>> offsets_;
  std::forward_list<std::vector<Shape::Field>> fields_;
  Shape root_;
};

} // namespace weft
