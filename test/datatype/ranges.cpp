// Packing, unpacking, copying and the block cursor agree with MPICH's MPI_Pack
// on seeded random types, for ranges that begin and end anywhere.
// RUN: %unitxx %s -o %t
// RUN: %run %t | FileCheck %s
// CHECK: 400 types agree

// NOLINTBEGIN(bugprone-suspicious-include): one unit compiles sooner than six
#include "datatype/block_copy.cpp"
#include "datatype/blocks.cpp"
#include "datatype/buffer.cpp"
#include "datatype/datatype.cpp"
#include "datatype/shape.cpp"
#include "host/datatypes.cpp"
// NOLINTEND(bugprone-suspicious-include)

#include "Inputs/random_types.h"
#include "expect.h"

// What the rest of the library would provide.
namespace weft {
MpichFunctions mpich;
void fail(int, const char *pattern, ...) { EXPECT(!pattern), abort(); }
void end_for_missing_function(const char *name) { EXPECT(!name), abort(); }
std::string host::error_text(int code) { return std::to_string(code); }
MPI_Datatype host::materialize(MPI_Datatype lazy) noexcept { return lazy; }
host::TypeDefinition::Ref host::committed_lazy_type(MPI_Datatype) { return {}; }
void host::require_host_memory(const void *) {}
int host::free_lazy_type(MPI_Datatype *) { abort(); }
const Operators &operators_for(MPI_Datatype) {
  static const Operators none;
  return none;
}
} // namespace weft

using namespace weft;
using Data = std::vector<std::byte>;

// Items in memory that reaches as far as MPICH says they do.
struct Items {
  Items(MPI_Datatype type, int count, int fill) {
    MPI_Aint low, length, lower_bound, extent;
    MPI_Type_get_true_extent(type, &low, &length);
    MPI_Type_get_extent(type, &lower_bound, &extent);
    memory.resize(length + (count - 1) * extent);
    for (std::size_t at = 0; at < memory.size(); ++at)
      memory[at] = static_cast<std::byte>(fill * (at + at / 251));
    buffer = {offset_address(memory.data(), -low), count, &Datatype::of(type)};
  }

  Data packed_by_mpich() const {
    Data packed(buffer.bytes() + 1);
    MPI_Count position = 0;
    MPI_Pack_c(buffer.address, buffer.count, buffer.type->handle, packed.data(),
               packed.size(), &position, MPI_COMM_SELF);
    packed.resize(position);
    return packed;
  }

  Data memory;
  Buffer buffer;
};

// Zeroed items that hold one range of `packed`, as MPICH unpacks it.
static Data with_range(const Buffer &like, const Data &packed, int at, int n) {
  Items items(like.type->handle, like.count, 0);
  Data part(like.bytes());
  std::copy_n(&packed[at], n, &part[at]);
  int position = 0;
  MPI_Unpack(part.data(), part.size(), &position, items.buffer.address,
             like.count, like.type->handle, MPI_COMM_SELF);
  return items.memory;
}

static void check_range(const Items &from, const Data &packed,
                        MPI_Datatype other, int at, int size) {
  const Buffer &source = from.buffer;
  const Data range(&packed[at], &packed[at] + size);
  Data found(size);
  source.pack_range(found.data(), at, size);
  EXPECT(found == range);

  found.clear();
  for (BlockCursor blocks(source, at, size); !blocks.done();) {
    const Block block = blocks.next(size % 2 != 0 ? 5 : SIZE_MAX);
    found.insert(found.end(), block.address, block.address + block.size);
  }
  EXPECT(found == range);

  const Data expected = with_range(source, packed, at, size);
  const Items unpacked(source.type->handle, source.count, 0);
  unpacked.buffer.unpack_range(range.data(), at, size);
  EXPECT(unpacked.memory == expected);
  const Items copied(source.type->handle, source.count, 0);
  copy_range(copied.buffer, source, at, size);
  EXPECT(copied.memory == expected);

  const Items converted(other, packed.size() / Datatype::of(other).size + 1, 0);
  copy_range(converted.buffer, source, at, size);
  EXPECT(converted.memory == with_range(converted.buffer, packed, at, size));
}

static MPI_Datatype modest_type(RandomTypes &random) {
  for (;;) {
    MPI_Datatype type = random.next();
    const Datatype &described = Datatype::of(type);
    if (described.size != 0 && described.extent < 40000)
      return type;
    Datatype::free(&type);
  }
}

// 2^40 blocks take no more room than their description, and the last of them
// is found at once.
static void check_huge_type() {
  MPI_Datatype row, plane;
  MPI_Type_vector(1 << 20, 1, 2, MPI_INT, &row);
  MPI_Type_vector(1 << 20, 1, 2, row, &plane);
  MPI_Type_commit(&plane);
  const Buffer buffer{nullptr, 1, &Datatype::of(plane)};
  const Block last = BlockCursor(buffer, buffer.bytes() - 3, 3).next();
  EXPECT_EQUAL(last.size, 3);
  EXPECT(last.address == offset_address(nullptr, buffer.type->extent - 3));
  Datatype::free(&plane);
  Datatype::free(&row);
}

// NOLINTNEXTLINE(bugprone-exception-escape): an exception fails the test
int main() {
#define CONNECT(member, name) mpich.member.pointer = name;
#pragma clang diagnostic ignored "-Wdeprecated-declarations"
  WEFT_MPICH_FUNCTIONS(CONNECT)
  MPI_Init(nullptr, nullptr);
  process.self = MPI_COMM_SELF;
  int seed = 0;
  for (; seed < 400; ++seed) {
    RandomTypes random(seed);
    MPI_Datatype type = modest_type(random), other = modest_type(random);
    const int most = Datatype::of(type).extent < 300 ? 150 : 3;
    const Items from(type, seed % 3 == 0 ? 1 : random.between(2, most), 7);
    const Data packed = from.packed_by_mpich();
    const int size = static_cast<int>(packed.size());
    EXPECT_EQUAL(from.buffer.bytes(), size);
    const Reach reach = reach_of(*from.buffer.type, from.buffer.count);
    EXPECT(offset_address(from.buffer.address, reach.begin) >= &from.memory[0]);
    EXPECT(offset_address(from.buffer.address, reach.end - 1) <=
           &from.memory.back());
    check_range(from, packed, other, 0, size);
    for (int round = 0; round < 3; ++round) {
      const int at = random.between(0, size - 1);
      check_range(from, packed, other, at, random.between(1, size - at));
    }
    Datatype::free(&type);
    Datatype::free(&other);
  }
  check_huge_type();
  MPI_Finalize();
  printf("%d types agree\n", seed);
}
