#include "datatype/shape.h"

#include <algorithm>
#include <span>
#include <unordered_map>

namespace weft {
namespace {

Shape block_of(std::size_t size) { return {.size = size, .high = static_cast<MPI_Count>(size)}; }

Shape moved(Shape shape, MPI_Count distance) {
  shape.origin += distance;
  return shape;
}

} // namespace

std::size_t Shape::field_at(std::size_t position) const {
  return std::ranges::upper_bound(fields, fields + count, position, {}, &Field::end) - fields;
}

Shape repeated(const Shape &element, std::size_t count, MPI_Count stride) {
  if (count == 0 || element.size == 0)
    return {};
  if (count == 1)
    return element;
  if (element.is_block() && stride == static_cast<MPI_Count>(element.size))
    return moved(block_of(count * element.size), element.origin);
  Shape whole = element;
  if (element.kind == Shape::Kind::Strided && stride == element.offset_of(element.count)) {
    whole.count *= count;
  } else {
    whole = {.kind = Shape::Kind::Strided,
             .nested = !element.is_block(),
             .origin = element.is_block() ? element.origin : 0,
             .count = count,
             .element_size = element.size,
             .element = element.is_block() ? nullptr : &element,
             .stride = stride};
  }
  const MPI_Count shift = element.origin - whole.origin;
  const MPI_Count last = static_cast<MPI_Count>(count - 1) * stride;
  whole.size = count * element.size;
  whole.low = shift + element.low + std::min<MPI_Count>(last, 0);
  whole.high = shift + element.high + std::max<MPI_Count>(last, 0);
  return whole;
}

class ShapeTree::Builder {
public:
  explicit Builder(ShapeTree &tree) : tree_(tree) {}

  Shape build(const host::TypeDefinition &type) {
    if (type.size == 0 || type.combiner == MPI_COMBINER_NAMED)
      return block_of(type.size);
    const Numbers numbers = type.arguments;
    if (type.combiner == MPI_COMBINER_STRUCT)
      return structure(type);
    const Shape &part = shape_of(*type.parts[0]);
    const MPI_Count extent = type.parts[0]->extent;
    switch (type.combiner) {
    case MPI_COMBINER_DUP:
    case MPI_COMBINER_RESIZED:
      return part;
    case MPI_COMBINER_CONTIGUOUS:
      return repeat(part, numbers[0], extent);
    case MPI_COMBINER_VECTOR:
      return repeat(repeat(part, numbers[1], extent), numbers[0], numbers[2] * extent);
    case MPI_COMBINER_HVECTOR:
      return repeat(repeat(part, numbers[1], extent), numbers[0], numbers[2]);
    case MPI_COMBINER_INDEXED_BLOCK:
      return place(repeat(part, numbers[1], extent), numbers.subspan(2), extent);
    case MPI_COMBINER_HINDEXED_BLOCK:
      return place(repeat(part, numbers[1], extent), numbers.subspan(2), 1);
    case MPI_COMBINER_INDEXED:
      return indexed(part, extent, numbers, extent);
    case MPI_COMBINER_HINDEXED:
      return indexed(part, extent, numbers, 1);
    case MPI_COMBINER_SUBARRAY:
      return subarray(part, extent, numbers);
    case MPI_COMBINER_DARRAY:
      return distributed_array(part, extent, numbers);
    default:
      fail(MPI_ERR_TYPE, "the datatype was made with combiner %d, which Weft does not know",
           type.combiner);
    }
  }

private:
  using Numbers = std::span<const MPI_Count>;

  // Collects shapes in the order of their packed bytes, and joins the blocks that adjoin.
  class Sequence {
  public:
    explicit Sequence(Builder &builder) : builder_(builder) {}

    void add_copy(const Shape &shape, MPI_Count offset) {
      add(shape.is_block() ? shape : *builder_.keep(shape), offset);
    }
    // Takes a block, or a shape that the tree keeps.
    void add(const Shape &shape, MPI_Count offset) {
      if (shape.size == 0)
        return;
      const MPI_Count at = offset + shape.origin;
      list_.low = fields_.empty() ? at + shape.low : std::min(list_.low, at + shape.low);
      list_.high = fields_.empty() ? at + shape.high : std::max(list_.high, at + shape.high);
      if (shape.is_block()) {
        append(at, shape.size, nullptr);
      } else if (shape.kind == Shape::Kind::List && shape.count <= short_list) {
        for (std::size_t index = 0; index < shape.count; ++index)
          append(at + shape.fields[index].offset, shape.fields[index].end - shape.start_of(index),
                 shape.fields[index].shape);
      } else {
        append(offset, shape.size, &shape);
      }
    }

    Shape finish() {
      if (fields_.size() <= 1)
        return fields_.empty() ? Shape{} : moved(only_field(), fields_[0].offset);
      if (!list_.nested && are_equally_long()) {
        std::vector<MPI_Count> offsets(fields_.size());
        std::ranges::transform(fields_, offsets.begin(), &Shape::Field::offset);
        return builder_.scatter(block_of(fields_[0].end), std::move(offsets));
      }
      list_.count = fields_.size();
      list_.fields = builder_.tree_.fields_.emplace_front(std::move(fields_)).data();
      return list_;
    }

  private:
    // Longer lists are shared, so that a type that is used many times is not copied each time.
    static constexpr std::size_t short_list = 8;

    void append(MPI_Count offset, std::size_t size, const Shape *shape) {
      list_.size += size;
      list_.nested |= shape != nullptr;
      if (shape == nullptr && !fields_.empty() && fields_.back().shape == nullptr &&
          offset == block_end_)
        fields_.back().end = list_.size;
      else
        fields_.push_back({offset, list_.size, shape});
      block_end_ = offset + static_cast<MPI_Count>(size);
    }
    Shape only_field() const { return list_.nested ? *fields_[0].shape : block_of(list_.size); }
    bool are_equally_long() const {
      return std::ranges::adjacent_find(fields_, [&](const auto &field, const auto &next) {
               return next.end - field.end != fields_[0].end;
             }) == fields_.end();
    }

    Builder &builder_;
    Shape list_{.kind = Shape::Kind::List};
    std::vector<Shape::Field> fields_;
    MPI_Count block_end_ = 0;
  };

  const Shape &shape_of(const host::TypeDefinition &type) {
    const Shape *&known = built_[&type];
    if (known == nullptr)
      known = keep(build(type));
    return *known;
  }

  const Shape *keep(const Shape &shape) { return &tree_.shapes_.emplace_front(shape); }

  Shape repeat(const Shape &element, MPI_Count count, MPI_Count stride) {
    Shape whole = repeated(element, count, stride);
    if (whole.element == &element)
      whole.element = keep(element);
    return whole;
  }

  // Takes at least one offset.
  Shape scatter(const Shape &element, std::vector<MPI_Count> offsets) {
    const std::size_t count = offsets.size();
    const MPI_Count stride = count > 1 ? offsets[1] - offsets[0] : 0;
    if (count_gaps(offsets, stride) == 0)
      return moved(repeat(element, static_cast<MPI_Count>(count), stride), offsets[0]);
    const auto [lowest, highest] = std::ranges::minmax(offsets);
    const MPI_Count shift = element.is_block() ? 0 : element.origin;
    return {.kind = Shape::Kind::Indexed,
            .nested = !element.is_block(),
            .origin = element.origin - shift,
            .size = count * element.size,
            .count = count,
            .element_size = element.size,
            .element = element.is_block() ? nullptr : keep(element),
            .offsets = tree_.offsets_.emplace_front(std::move(offsets)).data(),
            .low = lowest + shift + element.low,
            .high = highest + shift + element.high};
  }

  // How many offsets do not follow the one before by `stride`.
  static std::size_t count_gaps(Numbers offsets, MPI_Count stride) {
    std::size_t gaps = 0;
    for (std::size_t index = 1; index < offsets.size(); ++index)
      gaps += offsets[index] - offsets[index - 1] != stride ? 1 : 0;
    return gaps;
  }

  Shape place(const Shape &element, Numbers displacements, MPI_Count unit) {
    std::vector<MPI_Count> offsets(displacements.size());
    std::ranges::transform(displacements, offsets.begin(), [&](auto each) { return each * unit; });
    // Blocks of one length are copied faster, so they are joined only if that leaves few.
    constexpr std::size_t worth_joining = 8;
    if (!element.is_block() ||
        count_gaps(offsets, static_cast<MPI_Count>(element.size)) >= offsets.size() / worth_joining)
      return scatter(element, std::move(offsets));
    Sequence sequence(*this);
    for (const MPI_Count offset : offsets)
      sequence.add(element, offset);
    return sequence.finish();
  }

  // The tree keeps `part`.
  Shape indexed(const Shape &part, MPI_Count extent, Numbers numbers, MPI_Count unit) {
    const Numbers lengths = numbers.subspan(1, numbers[0]);
    const Numbers displacements = numbers.last(numbers[0]);
    if (count_gaps(lengths, 0) == 0)
      return place(repeat(part, lengths[0], extent), displacements, unit);
    Sequence sequence(*this);
    std::unordered_map<MPI_Count, const Shape *> by_length;
    for (std::size_t index = 0; index < lengths.size(); ++index) {
      const Shape run = repeated(part, lengths[index], extent);
      if (!run.is_block() && !by_length.contains(lengths[index]))
        by_length[lengths[index]] = keep(run);
      sequence.add(run.is_block() ? run : *by_length[lengths[index]], displacements[index] * unit);
    }
    return sequence.finish();
  }

  Shape structure(const host::TypeDefinition &type) {
    const std::size_t count = type.parts.size();
    Sequence sequence(*this);
    for (std::size_t index = 0; index < count; ++index) {
      const host::TypeDefinition &part = *type.parts[index];
      sequence.add_copy(repeated(shape_of(part), type.arguments[1 + index], part.extent),
                        type.arguments[1 + count + index]);
    }
    return sequence.finish();
  }

  // The dimension that varies `step`-th fastest.
  static std::size_t dimension_at(std::size_t step, std::size_t dimensions, MPI_Count order) {
    return order == MPI_ORDER_C ? dimensions - 1 - step : step;
  }

  Shape subarray(Shape shape, MPI_Count stride, Numbers numbers) {
    const auto dimensions = static_cast<std::size_t>(numbers[0]);
    const Numbers sizes = numbers.subspan(1);
    const Numbers subsizes = sizes.subspan(dimensions);
    const Numbers starts = subsizes.subspan(dimensions);
    for (std::size_t step = 0; step < dimensions; ++step) {
      const std::size_t at = dimension_at(step, dimensions, numbers.back());
      shape = moved(repeat(shape, subsizes[at], stride), starts[at] * stride);
      stride *= sizes[at];
    }
    return shape;
  }

  Shape distributed_array(Shape shape, MPI_Count stride, Numbers numbers) {
    const auto dimensions = static_cast<std::size_t>(numbers[2]);
    const Numbers sizes = numbers.subspan(3);
    const Numbers distributions = sizes.subspan(dimensions);
    const Numbers lengths = distributions.subspan(dimensions);
    const Numbers grid = lengths.subspan(dimensions);
    for (std::size_t step = 0; step < dimensions; ++step) {
      const std::size_t at = dimension_at(step, dimensions, numbers.back());
      // The grid of processes is in row-major order, whatever the array's.
      MPI_Count rank = numbers[1];
      for (std::size_t later = at + 1; later < dimensions; ++later)
        rank /= grid[later];
      const bool whole = distributions[at] == MPI_DISTRIBUTE_NONE;
      const MPI_Count processes = whole ? 1 : grid[at];
      MPI_Count length = lengths[at];
      if (whole || length == MPI_DISTRIBUTE_DFLT_DARG)
        length = distributions[at] == MPI_DISTRIBUTE_CYCLIC ? 1 : (sizes[at] - 1) / processes + 1;
      shape = deal(shape, stride, sizes[at], rank % processes * length, length, processes * length);
      stride *= sizes[at];
    }
    return shape;
  }

  // Of `size` elements, `length` in every `period` from `first` on.
  Shape deal(const Shape &element, MPI_Count stride, MPI_Count size, MPI_Count first,
             MPI_Count length, MPI_Count period) {
    const MPI_Count whole = size - first >= length ? (size - first - length) / period + 1 : 0;
    const MPI_Count last = first + whole * period;
    Sequence sequence(*this);
    sequence.add_copy(repeat(repeat(element, length, stride), whole, period * stride),
                      first * stride);
    sequence.add_copy(repeat(element, std::max<MPI_Count>(size - last, 0), stride), last * stride);
    return sequence.finish();
  }

  ShapeTree &tree_;
  std::unordered_map<const host::TypeDefinition *, const Shape *> built_;
};

ShapeTree::ShapeTree(const host::TypeDefinition &type) : root_(Builder(*this).build(type)) {}

} // namespace weft
