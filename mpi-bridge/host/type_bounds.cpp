#include "host/type_bounds.h"

#include <algorithm>
#include <span>

namespace weft::host {
namespace {

// Holds any product of two arguments.
using Wide = __int128_t;
// More than any address, and far from where sums overflow.
constexpr Wide largest_bound = Wide{1} << 60;

// Grows to span copies of parts.
class Bounds {
public:
  // `copies` of a part, the lowest at `first` and the highest at `last`.
  void add(const TypeDefinition &part, Wide copies, Wide first, Wide last) {
    size_ += copies * part.size;
    low_ = std::min(low_, first + part.lower_bound);
    high_ = std::max(high_, last + part.lower_bound + part.extent);
    true_low_ = std::min(true_low_, first + part.true_lower_bound);
    true_high_ = std::max(true_high_, last + part.true_lower_bound + part.true_extent);
    alignment_ = std::max(alignment_, part.alignment);
  }
  void resize(Wide lower_bound, Wide extent) {
    low_ = lower_bound;
    high_ = lower_bound + extent;
  }
  // The bytes that a struct is rounded up by. Alignments are powers of two.
  Wide padding() const { return (low_ - high_) & (alignment_ - 1); }
  void pad() { high_ += padding(); }

  bool store(TypeDefinition &type) const {
    if (std::max({size_, high_, true_high_, -low_, -true_low_}) >= largest_bound || high_ <= low_)
      return false;
    type.size = static_cast<MPI_Count>(size_);
    type.lower_bound = static_cast<MPI_Count>(low_);
    type.extent = static_cast<MPI_Count>(high_ - low_);
    type.true_lower_bound = static_cast<MPI_Count>(true_low_);
    type.true_extent = static_cast<MPI_Count>(true_high_ - true_low_);
    type.alignment = alignment_;
    return true;
  }

private:
  Wide size_ = 0;
  Wide low_ = largest_bound;
  Wide high_ = -largest_bound;
  Wide true_low_ = largest_bound;
  Wide true_high_ = -largest_bound;
  MPI_Count alignment_ = 1;
};

using Numbers = std::span<const MPI_Count>;

bool add_vector(Bounds &bounds, const TypeDefinition &part, Wide count, Wide length, Wide stride) {
  if (count <= 0 || length <= 0)
    return false;
  const Wide last = (count - 1) * stride;
  bounds.add(part, count * length, std::min<Wide>(last, 0),
             std::max<Wide>(last, 0) + (length - 1) * part.extent);
  return true;
}

bool add_run(Bounds &bounds, const TypeDefinition &part, Wide length, Wide offset) {
  bounds.add(part, length, offset, offset + (length - 1) * part.extent);
  return length > 0;
}

bool add_equal_runs(Bounds &bounds, const TypeDefinition &part, Numbers numbers, Wide unit) {
  const auto [first, last] = std::ranges::minmax(numbers.subspan(2));
  const Wide length = numbers[1];
  bounds.add(part, numbers[0] * length, first * unit, last * unit + (length - 1) * part.extent);
  return length > 0;
}

bool add_runs(Bounds &bounds, const TypeDefinition &type, Wide unit) {
  const auto count = static_cast<std::size_t>(type.arguments[0]);
  for (std::size_t index = 0; index < count; ++index)
    if (!add_run(bounds, *type.parts[type.parts.size() > 1 ? index : 0], type.arguments[1 + index],
                 type.arguments[1 + count + index] * unit))
      return false;
  return true;
}

bool add_struct(Bounds &bounds, const TypeDefinition &type) {
  if (!add_runs(bounds, type, 1))
    return false;
  // MPICH's datatype engines disagree on whether to pad a struct whose parts are all alike.
  if (bounds.padding() != 0 && std::ranges::all_of(type.parts, [&](const auto &part) {
        return part->size == type.parts[0]->size;
      }))
    return false;
  bounds.pad();
  return true;
}

bool add_subarray(Bounds &bounds, const TypeDefinition &part, Numbers numbers) {
  const auto dimensions = static_cast<std::size_t>(numbers[0]);
  const MPI_Count order = numbers.back();
  if ((order != MPI_ORDER_C && order != MPI_ORDER_FORTRAN) || part.lower_bound != 0)
    return false;
  Wide stride = part.extent;
  Wide copies = 1;
  Wide first = 0;
  Wide last = 0;
  for (std::size_t step = 0; step < dimensions; ++step) {
    const std::size_t at = 1 + (order == MPI_ORDER_C ? dimensions - 1 - step : step);
    const MPI_Count size = numbers[at];
    const MPI_Count subsize = numbers[at + dimensions];
    const MPI_Count start = numbers[at + 2 * dimensions];
    if (subsize <= 0 || start < 0 || start + subsize > size || stride * size >= largest_bound)
      return false;
    copies *= subsize;
    first += start * stride;
    last += (start + subsize - 1) * stride;
    stride *= size;
  }
  bounds.add(part, copies, first, last);
  bounds.resize(0, stride);
  return true;
}

bool add_parts(Bounds &bounds, const TypeDefinition &type) {
  const TypeDefinition &part = *type.parts[0];
  const Numbers numbers = type.arguments;
  switch (type.combiner) {
  case MPI_COMBINER_CONTIGUOUS:
    return add_run(bounds, part, numbers[0], 0);
  case MPI_COMBINER_VECTOR:
    return add_vector(bounds, part, numbers[0], numbers[1], Wide{numbers[2]} * part.extent);
  case MPI_COMBINER_HVECTOR:
    return add_vector(bounds, part, numbers[0], numbers[1], numbers[2]);
  case MPI_COMBINER_INDEXED:
    return add_runs(bounds, type, part.extent);
  case MPI_COMBINER_HINDEXED:
    return add_runs(bounds, type, 1);
  case MPI_COMBINER_INDEXED_BLOCK:
    return add_equal_runs(bounds, part, numbers, part.extent);
  case MPI_COMBINER_HINDEXED_BLOCK:
    return add_equal_runs(bounds, part, numbers, 1);
  case MPI_COMBINER_STRUCT:
    return add_struct(bounds, type);
  case MPI_COMBINER_SUBARRAY:
    return add_subarray(bounds, part, numbers);
  case MPI_COMBINER_RESIZED:
    add_run(bounds, part, 1, 0);
    bounds.resize(numbers[0], numbers[1]);
    return true;
  default:
    return false;
  }
}

} // namespace

bool compute_bounds(TypeDefinition &type) {
  Bounds bounds;
  return add_parts(bounds, type) && bounds.store(type);
}

} // namespace weft::host
