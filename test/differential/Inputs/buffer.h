#pragma once

#include "program.h"

// What sender and receiver agree on: data comes in units of so many elements.
struct Signature {
  // Of a message of about so many bytes.
  Signature(Random &random, int bytes);
  Signature(MPI_Datatype element, int perUnit);

  int unitsIn(int bytes) const { return bytes / (elementSize * perUnit); }

  MPI_Datatype element;
  int elementSize, perUnit;
};

// One side's way to place a unit in memory: `count` items of a random type.
struct Shape {
  Shape(Random random, const Signature &signature);
  Shape(MPI_Datatype predefined, int count);
  Shape(const Shape &) = delete;
  ~Shape();

  MPI_Datatype type;
  int count = 1;
  // Of a unit, in bytes.
  MPI_Aint lowerBound = 0, extent = 0;
  bool isDerived = false;
};

// Random bytes with room for some units. The digest covers the gaps and a
// margin, so a stray write shows too.
class Buffer {
public:
  Buffer(Random random, const Shape &shape, int units);

  char *data() { return reinterpret_cast<char *>(words.data()) + origin; }
  void refill();
  uint64_t digest() const { return digestOf(words.data(), words.size() * 8); }

private:
  Random random;
  std::vector<uint64_t> words;
  MPI_Aint origin;
};

// A buffer with a shape of its own, as one end of a transfer has it.
struct Data {
  Data(const Random &random, const Signature &signature, int units)
      : shape(random.of(0), signature), buffer(random.of(1), shape, units),
        count(units * shape.count) {}

  Shape shape;
  Buffer buffer;
  int count;
};

// The three arguments by which MPI names it.
#define ARGUMENTS(end) (end).buffer.data(), (end).count, (end).shape.type
