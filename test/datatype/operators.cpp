// Each predefined operator gives what MPICH's own gives, on every type for
// which the standard defines it.
// RUN: %weftxx %s -o %t
// RUN: %in_layouts "1x2" %t

#include "scenarios.h"

#include <vector>

using Ops = std::vector<MPI_Op>;
using Types = std::vector<MPI_Datatype>;

// Items of `values` numbers each. Odd in number, to reach a vector loop's tail.
template <class T>
static void compare(Place me, const Types &types, const Ops &ops, int values,
                    int lowest, int highest) {
  constexpr int items = 77;
  const auto input = [&](int rank) {
    std::vector<T> numbers(items * values);
    for (int i = 0; i < items * values; ++i) {
      const int number =
          lowest + (i * (3 + rank) + i / 7 * rank) % (highest - lowest + 1);
      numbers[i] = static_cast<T>(number);
    }
    return numbers;
  };
  for (const MPI_Datatype type : types) {
    for (const MPI_Op op : ops) {
      std::vector<T> found(items * values), expected = input(1);
      MPI_Reduce_local(input(0).data(), expected.data(), items, type, op);
      MPI_Allreduce(input(me.rank).data(), found.data(), items, type, op,
                    WORLD);
      if (found != expected)
        fprintf(stderr, "type %#x, operator %#x\n", type, op);
      EXPECT(found == expected);
    }
  }
}

template <class T>
static void integers(Place me, const Types &in_c, const Types &in_fortran,
                     const Types &logicals) {
  const Ops ops{MPI_MAX,  MPI_MIN, MPI_SUM, MPI_PROD,
                MPI_BAND, MPI_BOR, MPI_BXOR};
  const Ops logic{MPI_LAND, MPI_LOR, MPI_LXOR};
  compare<T>(me, in_c, ops, 1, -5, 5);
  compare<T>(me, in_c, logic, 1, -5, 5);
  compare<T>(me, in_fortran, ops, 1, -5, 5);
  compare<T>(me, logicals, logic, 1, 0, 1);
}

template <class T>
static void reals(Place me, const Types &real, const Types &complex,
                  const Types &pairs) {
  compare<T>(me, real, {MPI_MAX, MPI_MIN, MPI_SUM, MPI_PROD}, 1, -5, 5);
  compare<T>(me, complex, {MPI_SUM, MPI_PROD}, 2, -5, 5);
  compare<T>(me, pairs, {MPI_MINLOC, MPI_MAXLOC}, 2, -2, 2);
}

static void all_types(Place me) {
  MPI_Datatype integer, real, complex;
  MPI_Type_create_f90_integer(9, &integer);
  MPI_Type_create_f90_real(15, MPI_UNDEFINED, &real);
  MPI_Type_create_f90_complex(6, MPI_UNDEFINED, &complex);
  integers<char>(me, {MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR}, {MPI_INTEGER1},
                 {MPI_C_BOOL, MPI_LOGICAL1});
  integers<short>(me, {MPI_SHORT, MPI_UINT16_T}, {MPI_INTEGER2},
                  {MPI_LOGICAL2});
  integers<int>(me, {MPI_INT, MPI_UNSIGNED},
                {MPI_INTEGER, MPI_INTEGER4, integer},
                {MPI_LOGICAL, MPI_LOGICAL4});
  integers<long>(me, {MPI_LONG, MPI_UINT64_T}, {MPI_INTEGER8, MPI_AINT},
                 {MPI_LOGICAL8});
  integers<__int128_t>(me, {}, {MPI_INTEGER16}, {MPI_LOGICAL16});
  reals<int>(me, {}, {}, {MPI_2INT, MPI_2INTEGER});
  reals<float>(me, {MPI_FLOAT, MPI_REAL, MPI_REAL4},
               {MPI_C_FLOAT_COMPLEX, MPI_COMPLEX, MPI_COMPLEX8, complex},
               {MPI_2REAL});
  reals<double>(me, {MPI_DOUBLE, MPI_DOUBLE_PRECISION, MPI_REAL8, real},
                {MPI_CXX_DOUBLE_COMPLEX, MPI_DOUBLE_COMPLEX, MPI_COMPLEX16},
                {MPI_2DOUBLE_PRECISION});
  reals<long double>(me, {MPI_LONG_DOUBLE}, {MPI_C_LONG_DOUBLE_COMPLEX}, {});
#ifdef __x86_64__
  reals<__float128>(me, {MPI_REAL16}, {MPI_COMPLEX32}, {});
#endif
}

SCENARIOS(all_types)
