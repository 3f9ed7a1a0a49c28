#include "datatype/signature.h"

#include "base/error.h"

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

Signature signature_of(const host::TypeDefinition &type) {
  if (type.size == 0)
    return {};
  if (type.parts.empty())
    return {static_cast<std::uint64_t>(type.size), 1, static_cast<std::uint32_t>(type.basic),
            type.basic, type.basic == MPI_BYTE || type.basic == MPI_PACKED};
  Signature whole;
  for (std::size_t index = 0; index < type.parts.size(); ++index)
    whole = joined(whole, repeated(signature_of(*type.parts[index]), occurrences(type, index)));
  return whole;
}

void visit_values(const host::TypeDefinition &type, MPI_Count count, const ValueVisitor &visit) {
  if (type.size == 0 || count == 0)
    return;
  if (type.parts.empty())
    return visit(type.basic, count);
  if (type.parts.size() == 1)
    return visit_values(*type.parts[0], count * occurrences(type, 0), visit);
  for (; count != 0; --count)
    for (std::size_t index = 0; index < type.parts.size(); ++index)
      visit_values(*type.parts[index], occurrences(type, index), visit);
}

} // namespace

MPI_Count occurrences(const host::TypeDefinition &type, std::size_t index) {
  if (type.parts[index]->size == 0)
    return 0;
  return type.combiner == MPI_COMBINER_STRUCT ? type.arguments[1 + index]
                                              : type.size / type.parts[index]->size;
}

void for_each_basic_run(const Datatype &type, MPI_Count count, const ValueVisitor &visit) {
  visit_values(type.definition(), count, visit);
}

Signature Signature::of(const Buffer &buffer) {
  return repeated(signature_of(buffer.type->definition()), buffer.count);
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
