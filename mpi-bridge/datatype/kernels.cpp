#include "datatype/kernels.h"

#include "base/error.h"
#include "host/mpich.h"

#include <type_traits>

namespace weft {
namespace {

constexpr int operator_count = MPI_MAXLOC - MPI_MAX + 1;

template <MPI_Op op, class T> WEFT_INLINE T apply(T left, T right) {
  // Small integers would be promoted to int, whose overflow is undefined.
  using Wrapping = std::conditional_t<sizeof(T) < sizeof(int), unsigned, T>;
  if constexpr (op == MPI_MAX)
    return right > left ? right : left;
  else if constexpr (op == MPI_MIN)
    return right < left ? right : left;
  else if constexpr (op == MPI_SUM)
    return left + right;
  else if constexpr (op == MPI_PROD)
    return Wrapping{left} * right;
  else if constexpr (op == MPI_LAND)
    return (left != 0) & (right != 0);
  else if constexpr (op == MPI_LOR)
    return (left | right) != 0;
  else if constexpr (op == MPI_LXOR)
    return (left != 0) != (right != 0);
  else if constexpr (op == MPI_BAND)
    return left & right;
  else if constexpr (op == MPI_BOR)
    return left | right;
  else
    return left ^ right;
}

template <MPI_Op op, class T>
WEFT_INLINE void loop(std::byte *out, const std::byte *left, const std::byte *right,
                      std::size_t items) {
  // The buffers are equal or apart, so no iteration depends on another.
#pragma clang loop vectorize(assume_safety)
  for (std::size_t index = 0; index < items; ++index) {
    const std::size_t at = index * sizeof(T);
    const T result = apply<op>(load_as<T>(left + at), load_as<T>(right + at));
    std::memcpy(out + at, &result, sizeof result);
  }
}

#if defined(__x86_64__)
template <MPI_Op op, class T>
[[gnu::target("avx2")]] void loop_avx2(std::byte *out, const std::byte *left,
                                       const std::byte *right, std::size_t items) {
  loop<op, T>(out, left, right, items);
}
#endif

// MPI_MINLOC and MPI_MAXLOC: a packed item is a value and then an int.
template <MPI_Op op, class T>
void locate(std::byte *out, const std::byte *left, const std::byte *right, std::size_t items) {
  constexpr std::size_t item = sizeof(T) + sizeof(int);
  for (std::size_t at = 0; at < items * item; at += item) {
    const T ours = load_as<T>(left + at);
    const T theirs = load_as<T>(right + at);
    const bool left_wins =
        ours == theirs ? load_as<int>(left + at + sizeof(T)) < load_as<int>(right + at + sizeof(T))
                       : (op == MPI_MINLOC ? ours < theirs : ours > theirs);
    std::memmove(out + at, (left_wins ? left : right) + at, item);
  }
}

// What each operator does with one type.
struct Row {
  std::array<Arithmetic, operator_count> entries{};

  Arithmetic &operator[](MPI_Op op) { return entries[op - MPI_MAX]; }

  Row &allow(std::initializer_list<MPI_Op> ops) {
    for (const MPI_Op op : ops)
      (*this)[op].defined = true;
    return *this;
  }

  template <MPI_Op op, class T> void add_one() {
    (*this)[op] = {true, loop<op, T>};
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
      (*this)[op].kernel = loop_avx2<op, T>;
#endif
  }
  template <class T, MPI_Op... ops> Row &add() {
    (add_one<ops, T>(), ...);
    return *this;
  }
};

template <class T> Row integer_row() {
  return Row()
      .add<T, MPI_MAX, MPI_MIN>()
      .template add<std::make_unsigned_t<T>, MPI_SUM, MPI_PROD, MPI_LAND, MPI_LOR, MPI_LXOR,
                    MPI_BAND, MPI_BOR, MPI_BXOR>();
}

template <class T> Row real_row() { return Row().add<T, MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD>(); }

template <class T> Row pair_row() {
  Row row;
  row[MPI_MINLOC] = {true, locate<MPI_MINLOC, T>};
  row[MPI_MAXLOC] = {true, locate<MPI_MAXLOC, T>};
  return row;
}

Row fortran_integer_row() {
  return Row().allow({MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD, MPI_BAND, MPI_BOR, MPI_BXOR});
}
Row other_real_row() { return Row().allow({MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD}); }
Row complex_row() { return Row().allow({MPI_SUM, MPI_PROD}); }
Row other_pair_row() { return Row().allow({MPI_MINLOC, MPI_MAXLOC}); }

// Such as the types of MPI_Type_create_f90_real and MPI_Type_get_value_index.
Row unnamed_row(MPI_Datatype type) {
  std::array<MPI_Count, 4> counts{};
  int combiner = 0;
  check(mpich.Type_get_envelope_c(type, counts.data(), &counts[1], &counts[2], &counts[3],
                                  &combiner));
  switch (combiner) {
  case MPI_COMBINER_F90_INTEGER:
    return fortran_integer_row();
  case MPI_COMBINER_F90_REAL:
    return other_real_row();
  case MPI_COMBINER_F90_COMPLEX:
    return complex_row();
  case MPI_COMBINER_VALUE_INDEX:
    return other_pair_row();
  default:
    return {};
  }
}

// MPICH numbers its builtin types, and its pairs, in the lowest byte.
class Table {
public:
  Table() {
    set({MPI_CHAR}, integer_row<std::conditional_t<std::is_signed_v<char>, int8_t, uint8_t>>());
    set({MPI_SIGNED_CHAR, MPI_INT8_T}, integer_row<std::int8_t>());
    set({MPI_UNSIGNED_CHAR, MPI_UINT8_T}, integer_row<std::uint8_t>());
    set({MPI_SHORT, MPI_INT16_T}, integer_row<std::int16_t>());
    set({MPI_UNSIGNED_SHORT, MPI_UINT16_T}, integer_row<std::uint16_t>());
    set({MPI_INT, MPI_INT32_T}, integer_row<std::int32_t>());
    set({MPI_UNSIGNED, MPI_UINT32_T}, integer_row<std::uint32_t>());
    static_assert(sizeof(long) == 8 && sizeof(MPI_Aint) == 8);
    set({MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT},
        integer_row<std::int64_t>());
    set({MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}, integer_row<std::uint64_t>());
    set({MPI_BYTE}, Row().add<std::uint8_t, MPI_BAND, MPI_BOR, MPI_BXOR>());
    set({MPI_C_BOOL, MPI_CXX_BOOL}, Row().add<std::uint8_t, MPI_LAND, MPI_LOR, MPI_LXOR>());
    set({MPI_FLOAT, MPI_REAL4}, real_row<float>());
    set({MPI_DOUBLE, MPI_REAL8}, real_row<double>());
    set({MPI_FLOAT_INT}, pair_row<float>());
    set({MPI_DOUBLE_INT}, pair_row<double>());
    set({MPI_LONG_INT}, pair_row<long>());
    set({MPI_SHORT_INT}, pair_row<short>());
    set({MPI_2INT}, pair_row<int>());

    set({MPI_LONG_DOUBLE, MPI_REAL, MPI_DOUBLE_PRECISION, MPI_REAL2, MPI_REAL16, MPIX_C_FLOAT16,
         MPIX_BFLOAT16},
        other_real_row());
    set({MPI_INTEGER, MPI_INTEGER1, MPI_INTEGER2, MPI_INTEGER4, MPI_INTEGER8, MPI_INTEGER16},
        fortran_integer_row());
    set({MPI_LOGICAL, MPI_LOGICAL1, MPI_LOGICAL2, MPI_LOGICAL4, MPI_LOGICAL8, MPI_LOGICAL16},
        Row().allow({MPI_LAND, MPI_LOR, MPI_LXOR}));
    set({MPI_C_FLOAT_COMPLEX, MPI_C_DOUBLE_COMPLEX, MPI_C_LONG_DOUBLE_COMPLEX,
         MPI_CXX_FLOAT_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX, MPI_COMPLEX,
         MPI_DOUBLE_COMPLEX, MPI_COMPLEX4, MPI_COMPLEX8, MPI_COMPLEX16, MPI_COMPLEX32},
        complex_row());
    set({MPI_LONG_DOUBLE_INT, MPI_2INTEGER, MPI_2REAL, MPI_2DOUBLE_PRECISION}, other_pair_row());
  }

  Row *find(MPI_Datatype type) {
    Named &entry = named_[slot_of(type)];
    return entry.type == type ? &entry.row : nullptr;
  }

private:
  struct Named {
    MPI_Datatype type = MPI_DATATYPE_NULL;
    Row row;
  };

  static std::size_t slot_of(MPI_Datatype type) { return (type & 0x7f) | (type < 0 ? 0x80 : 0); }

  void set(std::initializer_list<MPI_Datatype> types, const Row &row) {
    for (const MPI_Datatype type : types)
      named_[slot_of(type)] = {type, row};
  }

  std::array<Named, 256> named_{};
};

} // namespace

Arithmetic arithmetic_of(MPI_Op op, const Datatype &type) {
  static Table table;
  if (Row *row = table.find(type.handle)) [[likely]]
    return (*row)[op];
  return unnamed_row(type.handle)[op];
}

const char *operator_name(MPI_Op op) {
  static constexpr std::array<const char *, operator_count> names{
      "MPI_MAX", "MPI_MIN", "MPI_SUM",  "MPI_PROD", "MPI_LAND",   "MPI_BAND",
      "MPI_LOR", "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};
  return names[op - MPI_MAX];
}

} // namespace weft
