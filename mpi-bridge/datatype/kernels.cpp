#include "datatype/kernels.h"

#include "base/compiler.h"

#include <algorithm>
#include <cfloat>
#include <type_traits>
#include <vector>

namespace weft {
namespace {

#if LDBL_MANT_DIG == 113
using Quadruple = long double;
using QuadrupleComplex = _Complex long double;
#else
using Quadruple = __float128;
#ifdef __clang__
using QuadrupleComplex = _Complex __float128; // to clang, mode TC is long double
#else
using QuadrupleComplex = _Complex float __attribute__((mode(TC)));
#endif
#endif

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
WEFT_INLINE void apply_at(std::byte *out, const std::byte *left, const std::byte *right,
                          std::size_t index) {
  const std::size_t at = index * sizeof(T);
  const T result = apply<op>(load_as<T>(left + at), load_as<T>(right + at));
  std::memcpy(out + at, &result, sizeof result);
}

template <MPI_Op op, class T>
WEFT_INLINE void loop(std::byte *out, const std::byte *left, const std::byte *right,
                      std::size_t items) {
  // The buffers are equal or apart, so no iteration depends on another.
#ifdef __clang__
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
  for (std::size_t index = 0; index < items; ++index)
    apply_at<op, T>(out, left, right, index);
}

// For what no vector instruction does.
template <MPI_Op op, class T>
void scalar_loop(std::byte *out, const std::byte *left, const std::byte *right, std::size_t items) {
  for (std::size_t index = 0; index < items; ++index)
    apply_at<op, T>(out, left, right, index);
}

#if defined(__x86_64__)
template <MPI_Op op, class T>
[[gnu::target("avx2")]] void loop_avx2(std::byte *out, const std::byte *left,
                                       const std::byte *right, std::size_t items) {
  loop<op, T>(out, left, right, items);
}
#endif

template <MPI_Op op, class T> Kernel best_loop() {
  if constexpr (sizeof(T) > sizeof(double)) {
    return scalar_loop<op, T>;
  } else {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx2"))
      return loop_avx2<op, T>;
#endif
    return loop<op, T>;
  }
}

// A complex sum is a real one of twice the length.
template <class Real>
void complex_sum(std::byte *out, const std::byte *left, const std::byte *right, std::size_t items) {
  static const Kernel real_sum = best_loop<MPI_SUM, Real>();
  real_sum(out, left, right, 2 * items);
}

// MPI_MINLOC and MPI_MAXLOC: a packed item is a value and then its index.
template <MPI_Op op, class T, class Index>
void locate(std::byte *out, const std::byte *left, const std::byte *right, std::size_t items) {
  constexpr std::size_t item = sizeof(T) + sizeof(Index);
  for (std::size_t at = 0; at < items * item; at += item) {
    const T ours = load_as<T>(left + at);
    const T theirs = load_as<T>(right + at);
    const bool left_wins = ours == theirs ? load_as<Index>(left + at + sizeof(T)) <
                                                load_as<Index>(right + at + sizeof(T))
                                          : (op == MPI_MINLOC ? ours < theirs : ours > theirs);
    std::memmove(out + at, (left_wins ? left : right) + at, item);
  }
}

void define(Operators &operators, MPI_Op op, Kernel kernel) {
  operators.entries[op - MPI_MAX] = {true, kernel};
}

template <class T, MPI_Op... ops> Operators with_loops(Operators operators = {}) {
  (define(operators, ops, best_loop<ops, T>()), ...);
  return operators;
}

// std::make_unsigned takes 128 bits only in the GNU dialects.
template <class T>
using Unsigned = std::conditional_t<sizeof(T) == 16, std::type_identity<__uint128_t>,
                                    std::make_unsigned<T>>::type;

template <class T> Operators fortran_integers() {
  return with_loops<Unsigned<T>, MPI_SUM, MPI_PROD, MPI_BAND, MPI_BOR, MPI_BXOR>(
      with_loops<T, MPI_MAX, MPI_MIN>());
}

template <class T> Operators logicals(Operators operators = {}) {
  return with_loops<Unsigned<T>, MPI_LAND, MPI_LOR, MPI_LXOR>(operators);
}

template <class T> Operators integers() { return logicals<T>(fortran_integers<T>()); }

template <class T> Operators reals() {
  return with_loops<T, MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD>();
}

template <class Real, class Complex> Operators complexes() {
  Operators operators;
  define(operators, MPI_SUM, complex_sum<Real>);
  define(operators, MPI_PROD, scalar_loop<MPI_PROD, Complex>);
  return operators;
}

template <class T, class Index = int> Operators pairs() {
  Operators operators;
  define(operators, MPI_MINLOC, locate<MPI_MINLOC, T, Index>);
  define(operators, MPI_MAXLOC, locate<MPI_MAXLOC, T, Index>);
  return operators;
}

template <MPI_Op... ops> Operators left_to_host() {
  Operators operators;
  (define(operators, ops, nullptr), ...);
  return operators;
}

} // namespace

// Fortran's default kinds are taken to be those of C's int, float and double, and .true. to be 1.
const Operators &operators_for(MPI_Datatype type) {
  static_assert(sizeof(long) == 8 && sizeof(MPI_Aint) == 8 && sizeof(MPI_Fint) == 4);
  using Char = std::conditional_t<std::is_signed_v<char>, std::int8_t, std::uint8_t>;
  static constexpr Operators none;
  if (type == MPI_DATATYPE_NULL)
    return none;
  struct Row {
    std::vector<MPI_Datatype> types;
    Operators operators;
  };
  // Never destroyed: reductions may still run while the program exits.
  static const auto &rows = *new std::vector<Row>{
      {{MPI_CHAR}, integers<Char>()},
      {{MPI_SIGNED_CHAR, MPI_INT8_T}, integers<std::int8_t>()},
      {{MPI_UNSIGNED_CHAR, MPI_UINT8_T}, integers<std::uint8_t>()},
      {{MPI_SHORT, MPI_INT16_T}, integers<std::int16_t>()},
      {{MPI_UNSIGNED_SHORT, MPI_UINT16_T}, integers<std::uint16_t>()},
      {{MPI_INT, MPI_INT32_T}, integers<std::int32_t>()},
      {{MPI_UNSIGNED, MPI_UINT32_T}, integers<std::uint32_t>()},
      {{MPI_LONG, MPI_LONG_LONG, MPI_INT64_T, MPI_AINT, MPI_OFFSET, MPI_COUNT},
       integers<std::int64_t>()},
      {{MPI_UNSIGNED_LONG, MPI_UNSIGNED_LONG_LONG, MPI_UINT64_T}, integers<std::uint64_t>()},
      {{MPI_INTEGER1}, fortran_integers<std::int8_t>()},
      {{MPI_INTEGER2}, fortran_integers<std::int16_t>()},
      {{MPI_INTEGER, MPI_INTEGER4}, fortran_integers<std::int32_t>()},
      {{MPI_INTEGER8}, fortran_integers<std::int64_t>()},
      {{MPI_INTEGER16}, fortran_integers<__int128_t>()},
      {{MPI_BYTE}, with_loops<std::uint8_t, MPI_BAND, MPI_BOR, MPI_BXOR>()},
      {{MPI_C_BOOL, MPI_CXX_BOOL, MPI_LOGICAL1}, logicals<std::int8_t>()},
      {{MPI_LOGICAL2}, logicals<std::int16_t>()},
      {{MPI_LOGICAL, MPI_LOGICAL4}, logicals<std::int32_t>()},
      {{MPI_LOGICAL8}, logicals<std::int64_t>()},
      {{MPI_LOGICAL16}, logicals<__int128_t>()},
      {{MPI_FLOAT, MPI_REAL, MPI_REAL4}, reals<float>()},
      {{MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8}, reals<double>()},
      {{MPI_LONG_DOUBLE}, reals<long double>()},
      {{MPI_REAL16}, reals<Quadruple>()},
      {{MPI_REAL2, MPIX_C_FLOAT16, MPIX_BFLOAT16},
       left_to_host<MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD>()},
      {{MPI_COMPLEX4}, left_to_host<MPI_SUM, MPI_PROD>()},
      {{MPI_C_FLOAT_COMPLEX, MPI_CXX_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8},
       complexes<float, _Complex float>()},
      {{MPI_C_DOUBLE_COMPLEX, MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16},
       complexes<double, _Complex double>()},
      {{MPI_C_LONG_DOUBLE_COMPLEX, MPI_CXX_LONG_DOUBLE_COMPLEX},
       complexes<long double, _Complex long double>()},
      {{MPI_COMPLEX32}, complexes<Quadruple, QuadrupleComplex>()},
      {{MPI_FLOAT_INT}, pairs<float>()},
      {{MPI_DOUBLE_INT}, pairs<double>()},
      {{MPI_LONG_INT}, pairs<long>()},
      {{MPI_SHORT_INT}, pairs<short>()},
      {{MPI_LONG_DOUBLE_INT}, pairs<long double>()},
      {{MPI_2INT, MPI_2INTEGER}, pairs<int>()},
      {{MPI_2REAL}, pairs<float, float>()},
      {{MPI_2DOUBLE_PRECISION}, pairs<double, double>()},
  };
  for (const Row &row : rows)
    if (std::ranges::find(row.types, type) != row.types.end())
      return row.operators;
  return none;
}

const char *operator_name(MPI_Op op) {
  static constexpr std::array names{"MPI_MAX",  "MPI_MIN",  "MPI_SUM",    "MPI_PROD",
                                    "MPI_LAND", "MPI_BAND", "MPI_LOR",    "MPI_BOR",
                                    "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"};
  return names[op - MPI_MAX];
}

} // namespace weft
