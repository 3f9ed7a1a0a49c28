// MPICH converts too, but it crashes on nested types and takes a struct for one of its members.

#include "datatype/external32.h"

#include "datatype/signature.h"

#include <bit>
#include <cfloat>

namespace weft {
namespace {

static_assert(std::endian::native == std::endian::little);

#if LDBL_MANT_DIG == 113
using Quadruple = long double;
#else
using Quadruple = __float128;
#endif

template <std::size_t Size> void copy_reversed(std::byte *to, const void *from) {
  std::array<std::byte, Size> bytes{};
  std::memcpy(bytes.data(), from, Size);
  std::ranges::reverse_copy(bytes, to);
}

// How the numbers of a basic type are stored. A complex value is two of them.
struct Coding {
  std::size_t native_size;
  std::size_t stored_size;
  void (*encode)(std::byte *stored, const std::byte *native, std::size_t numbers);
  void (*decode)(std::byte *native, const std::byte *stored, std::size_t numbers);
};

template <class Native, class Stored = Native>
constexpr Coding coding_as{
    sizeof(Native), sizeof(Stored),
    [](std::byte *stored, const std::byte *native, std::size_t numbers) {
      for (std::size_t index = 0; index < numbers; ++index) {
        const auto value = static_cast<Stored>(load_as<Native>(native + index * sizeof(Native)));
        copy_reversed<sizeof value>(stored + index * sizeof value, &value);
      }
    },
    [](std::byte *native, const std::byte *stored, std::size_t numbers) {
      for (std::size_t index = 0; index < numbers; ++index) {
        std::array<std::byte, sizeof(Stored)> bytes{};
        copy_reversed<sizeof(Stored)>(bytes.data(), stored + index * sizeof(Stored));
        const auto value = static_cast<Native>(std::bit_cast<Stored>(bytes));
        std::memcpy(native + index * sizeof value, &value, sizeof value);
      }
    }};

const Coding &coding_of(MPI_Datatype basic, MPI_Count size) {
  const auto is_among = [&](std::initializer_list<MPI_Datatype> types) {
    return std::ranges::find(types, basic) != types.end();
  };
  if (basic == MPI_LONG)
    return coding_as<long, std::int32_t>;
  if (basic == MPI_UNSIGNED_LONG)
    return coding_as<unsigned long, std::uint32_t>;
  if (basic == MPI_WCHAR)
    return coding_as<std::make_unsigned_t<wchar_t>, std::uint16_t>;
  if (is_among({MPI_LONG_DOUBLE, MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX}))
    return coding_as<long double, Quadruple>;
  const bool is_complex = is_among(
      {MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX,
       MPI_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32});
  switch (is_complex ? size / 2 : size) {
  case 2:
    return coding_as<std::uint16_t>;
  case 4:
    return coding_as<std::uint32_t>;
  case 8:
    return coding_as<std::uint64_t>;
  case 16:
    return coding_as<__uint128_t>;
  default:
    return coding_as<std::uint8_t>;
  }
}

// Calls visit(coding, numbers, native offset, stored offset), with offsets in the packed bytes.
template <class Visit> void for_each_coding(const Buffer &memory, Visit visit) {
  std::size_t native = 0;
  std::size_t stored = 0;
  for_each_basic_run(*memory.type, memory.count, [&](MPI_Datatype basic, MPI_Count values) {
    const MPI_Count size = Datatype::of(basic).size;
    const Coding &coding = coding_of(basic, size);
    const std::size_t numbers = values * size / coding.native_size;
    visit(coding, numbers, native, stored);
    native += numbers * coding.native_size;
    stored += numbers * coding.stored_size;
  });
}

} // namespace

MPI_Count external32_size(const host::TypeDefinition &type) {
  if (type.size == 0)
    return 0;
  if (type.parts.empty()) {
    const Coding &coding = coding_of(type.basic, type.size);
    return static_cast<MPI_Count>(type.size / coding.native_size * coding.stored_size);
  }
  MPI_Count size = 0;
  for (std::size_t index = 0; index < type.parts.size(); ++index)
    size += occurrences(type, index) * external32_size(*type.parts[index]);
  return size;
}

void pack_external32(const Buffer &memory, std::byte *stored) {
  const Bytes copy = memory.is_contiguous() ? nullptr : allocate_bytes(memory.bytes());
  if (copy != nullptr)
    memory.pack(copy.get());
  const std::byte *const packed = copy != nullptr ? copy.get() : memory.data();
  for_each_coding(memory, [&](const Coding &coding, auto numbers, auto from, auto to) {
    coding.encode(stored + to, packed + from, numbers);
  });
}

void unpack_external32(const std::byte *stored, const Buffer &memory) {
  const Bytes copy = memory.is_contiguous() ? nullptr : allocate_bytes(memory.bytes());
  std::byte *const packed = copy != nullptr ? copy.get() : memory.data();
  for_each_coding(memory, [&](const Coding &coding, auto numbers, auto to, auto from) {
    coding.decode(packed + to, stored + from, numbers);
  });
  if (copy != nullptr)
    memory.unpack(copy.get(), memory.bytes());
}

} // namespace weft
