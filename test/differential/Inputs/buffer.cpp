#include "buffer.h"

namespace {

constexpr int margin = 64;

// Blocks of random lengths, with gaps, in random order, some at negative offsets.
MPI_Datatype scatteredType(Random &random, const Signature &signature) {
  std::vector<int> lengths;
  for (int left = signature.perUnit; left > 0; left -= lengths.back())
    lengths.push_back(random.between(1, left < 4 ? left : left / 2));
  std::vector<int> offsets(lengths.size());
  int next = -random.below(4);
  for (int block : random.permutation(lengths.size())) {
    offsets[block] = next;
    next += lengths[block] + random.below(3);
  }

  MPI_Datatype type;
  if (random.oneIn(2)) {
    MPI_Type_indexed(lengths.size(), lengths.data(), offsets.data(), signature.element, &type);
    return type;
  }
  std::vector<MPI_Aint> bytes(offsets.begin(), offsets.end());
  for (MPI_Aint &offset : bytes)
    offset *= signature.elementSize;
  std::vector<MPI_Datatype> types(lengths.size(), signature.element);
  MPI_Type_create_struct(lengths.size(), lengths.data(), bytes.data(), types.data(), &type);
  return type;
}

MPI_Datatype derivedType(Random &random, const Signature &signature) {
  int columns = random.between(1, 16);
  while (signature.perUnit % columns)
    columns--;
  int rows = signature.perUnit / columns;

  MPI_Datatype type, inner;
  switch (random.below(5)) {
  case 0:
    MPI_Type_contiguous(signature.perUnit, signature.element, &type);
    return type;
  case 1:
    MPI_Type_vector(rows, columns, columns + random.below(3), signature.element, &type);
    return type;
  case 2: {
    int whole[] = {rows + 1, columns + 1}, part[] = {rows, columns};
    int start[] = {random.below(2), random.below(2)};
    MPI_Type_create_subarray(2, whole, part, start, MPI_ORDER_C, signature.element, &type);
    return type;
  }
  case 3:
    MPI_Type_contiguous(signature.perUnit, signature.element, &inner);
    MPI_Type_create_resized(inner, 0, (signature.perUnit + 1) * signature.elementSize, &type);
    MPI_Type_free(&inner);
    return type;
  default:
    return scatteredType(random, signature);
  }
}

} // namespace

Signature::Signature(MPI_Datatype element, int perUnit) : element(element), perUnit(perUnit) {
  MPI_Type_size(element, &elementSize);
}

Signature::Signature(Random &random, int bytes)
    : Signature(random.pick({MPI_BYTE, MPI_INT, MPI_INT64_T}), 1) {
  int elements = bytes / elementSize;
  if (elements > 0 && random.oneIn(2))
    perUnit = random.between(1, random.oneIn(2) || elements < 12 ? elements : 12);
}

Shape::Shape(MPI_Datatype predefined, int count) : type(predefined), count(count) {
  MPI_Type_get_extent(type, &lowerBound, &extent);
  extent *= count;
}

Shape::Shape(Random random, const Signature &signature)
    : Shape(signature.element, signature.perUnit) {
  isDerived = random.oneIn(2);
  if (!isDerived)
    return;
  type = derivedType(random, signature);
  count = 1;
  MPI_Type_commit(&type);
  MPI_Type_get_extent(type, &lowerBound, &extent);
}

Shape::~Shape() {
  if (isDerived)
    MPI_Type_free(&type);
}

Buffer::Buffer(Random random, const Shape &shape, int units)
    : random(random), words((units * shape.extent + 2 * margin) / 8),
      origin(margin - shape.lowerBound) {
  refill();
}

void Buffer::refill() {
  for (uint64_t &word : words)
    word = random.next();
}
