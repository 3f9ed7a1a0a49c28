#include "datatype/signature.h"

#include "base/error.h"
#include "host/mpich.h"

#include <vector>

namespace weft {
namespace {

// The digest is a polynomial in the types, so that it follows from those of a sequence's parts.
constexpr std::uint64_t modulus = (std::uint64_t{1} << 61) - 1;

std::uint64_t times(std::uint64_t left, std::uint64_t right) {
  return static_cast<__uint128_t>(left) * right % modulus;
}

std::uint64_t shift_for(std::uint64_t elements) {
  std::uint64_t shift = 1;
  for (std::uint64_t base = 0x1234'5678'9abc'def1; elements != 0; elements /= 2) {
    shift = elements % 2 != 0 ? times(shift, base) : shift;
    base = times(base, base);
  }
  return shift;
}

Signature joined(const Signature &left, const Signature &right) {
  if (left.elements == 0 || right.elements == 0)
    return left.elements == 0 ? right : left;
  return {left.bytes + right.bytes, left.elements + right.elements,
          (times(left.digest, shift_for(right.elements)) + right.digest) % modulus,
          left.element == right.element ? left.element : MPI_DATATYPE_NULL,
          left.untyped || right.untyped};
}

Signature repeated(Signature part, MPI_Count count) {
  Signature whole;
  for (; count != 0; count /= 2, part = joined(part, part))
    whole = count % 2 != 0 ? joined(whole, part) : whole;
  return whole;
}

Signature of_type(MPI_Datatype type, bool *is_derived = nullptr);

Signature of_named(MPI_Datatype type, MPI_Count size) {
  static constexpr std::array<std::array<MPI_Datatype, 3>, 9> pairs{{
      {MPI_FLOAT_INT, MPI_FLOAT, MPI_INT},
      {MPI_DOUBLE_INT, MPI_DOUBLE, MPI_INT},
      {MPI_LONG_INT, MPI_LONG, MPI_INT},
      {MPI_SHORT_INT, MPI_SHORT, MPI_INT},
      {MPI_LONG_DOUBLE_INT, MPI_LONG_DOUBLE, MPI_INT},
      {MPI_2INT, MPI_INT, MPI_INT},
      {MPI_2INTEGER, MPI_INTEGER, MPI_INTEGER},
      {MPI_2REAL, MPI_REAL, MPI_REAL},
      {MPI_2DOUBLE_PRECISION, MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION},
  }};
  for (const auto &[pair, value, index] : pairs)
    if (type == pair)
      return joined(of_type(value), of_type(index));
  return {static_cast<std::uint64_t>(size), size != 0 ? 1U : 0U, static_cast<std::uint32_t>(type),
          type, type == MPI_BYTE || type == MPI_PACKED};
}

Signature of_type(MPI_Datatype type, bool *is_derived) {
  std::array<MPI_Count, 4> lengths{};
  int combiner = 0;
  MPI_Count size = 0;
  check(mpich.Type_get_envelope_c(type, lengths.data(), &lengths[1], &lengths[2], &lengths[3],
                                  &combiner));
  check(mpich.Type_size_c(type, &size));
  if (combiner == MPI_COMBINER_NAMED)
    return of_named(type, size);
  // Predefined but unnamed, so that its handle differs between processes.
  if ((lengths[3] == 0 && combiner != MPI_COMBINER_STRUCT) || combiner == MPI_COMBINER_VALUE_INDEX)
    return of_named(MPI_BYTE, size);
  if (is_derived != nullptr)
    *is_derived = true;

  std::vector<int> integers(lengths[0]);
  std::vector<MPI_Aint> addresses(lengths[1]);
  std::vector<MPI_Count> counts(lengths[2]);
  std::vector<MPI_Datatype> parts(lengths[3]);
  check(mpich.Type_get_contents_c(type, lengths[0], lengths[1], lengths[2], lengths[3],
                                  integers.data(), addresses.data(), counts.data(), parts.data()));
  Signature whole;
  for (std::size_t index = 0; index < parts.size(); ++index) {
    bool must_free = false;
    const Signature part = of_type(parts[index], &must_free);
    if (must_free)
      mpich.Type_free(&parts[index]);
    if (combiner == MPI_COMBINER_STRUCT)
      whole =
          joined(whole, repeated(part, counts.empty() ? integers[1 + index] : counts[1 + index]));
    else if (part.bytes != 0)
      whole = repeated(part, size / static_cast<MPI_Count>(part.bytes));
  }
  return whole;
}

} // namespace

Signature Signature::of(const Buffer &buffer) {
  return repeated(of_type(buffer.type->handle), buffer.count);
}

std::string Signature::describe() const {
  if (elements == 0)
    return "no data";
  if (element == MPI_DATATYPE_NULL)
    return format("%lu values of mixed types (%lu bytes, digest %04lx)", elements, bytes,
                  digest & 0xffff);
  return format("%lu × %s (%lu bytes)", elements, Datatype::of(element).name().c_str(), bytes);
}

} // namespace weft
