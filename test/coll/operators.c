// Each predefined operator accepts the types that MPICH accepts, and computes
// what MPICH's MPI_Reduce_local does.
// RUN: %weftcc -O1 %s -o %t
// RUN: %in_layouts "1x2 2x2" %t

#include "Inputs/forms.h"

static const MPI_Datatype types[] = {MPI_CHAR,
                                     MPI_SIGNED_CHAR,
                                     MPI_UNSIGNED_CHAR,
                                     MPI_SHORT,
                                     MPI_UNSIGNED_SHORT,
                                     MPI_INT,
                                     MPI_UNSIGNED,
                                     MPI_LONG,
                                     MPI_UNSIGNED_LONG,
                                     MPI_LONG_LONG,
                                     MPI_UNSIGNED_LONG_LONG,
                                     MPI_INT8_T,
                                     MPI_INT16_T,
                                     MPI_INT32_T,
                                     MPI_INT64_T,
                                     MPI_UINT8_T,
                                     MPI_UINT16_T,
                                     MPI_UINT32_T,
                                     MPI_UINT64_T,
                                     MPI_AINT,
                                     MPI_OFFSET,
                                     MPI_COUNT,
                                     MPI_BYTE,
                                     MPI_WCHAR,
                                     MPI_PACKED,
                                     MPI_C_BOOL,
                                     MPI_CXX_BOOL,
                                     MPI_FLOAT,
                                     MPI_DOUBLE,
                                     MPI_C_FLOAT_COMPLEX,
                                     MPI_C_DOUBLE_COMPLEX,
                                     MPI_FLOAT_INT,
                                     MPI_DOUBLE_INT,
                                     MPI_LONG_INT,
                                     MPI_SHORT_INT,
                                     MPI_2INT,
                                     MPI_INTEGER,
                                     MPI_REAL,
                                     MPI_DOUBLE_PRECISION,
                                     MPI_2INTEGER,
                                     MPI_CHARACTER};
enum {
  Types = sizeof types / sizeof *types,
  Operators = MPI_MAXLOC - MPI_MAX + 1,
  Items = 75,
  Bytes = 16 * Items
};

static _Alignas(16) unsigned char expected[Types][Operators][Bytes];
static int classes[Types][Operators];

// Few distinct bytes give ties and zeros, negative numbers, and no NaN.
static void fill(unsigned char *data, int rank, MPI_Datatype type) {
  const unsigned char choices[] = {0, 0x3f, 0, 0xc1};
  unsigned seed = rank + 1;
  for (int i = 0; i < Bytes; i++) {
    unsigned char choice = choices[rand_r(&seed) / 16 % 4];
    data[i] = type == MPI_C_BOOL || type == MPI_CXX_BOOL ? choice != 0
              : i / 16 % 3 == rank                       ? 0
                                                         : choice;
  }
}

static void ask_mpich(void) {
  MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  _Alignas(16) unsigned char left[Bytes];
  for (int type = 0; type < Types; type++) {
    for (int op = 0; op < Operators; op++) {
      fill(left, 0, types[type]);
      fill(expected[type][op], 1, types[type]);
      MPI_Error_class(MPI_Reduce_local(left, expected[type][op], Items,
                                       types[type], MPI_MAX + op),
                      &classes[type][op]);
    }
  }
}

// Compares the data alone, without the padding of pairs.
static int differ(const void *one, const void *other, int count,
                  MPI_Datatype type) {
  char packed[2][Bytes];
  int sizes[2] = {0, 0};
  MPI_Pack(one, count, type, packed[0], Bytes, &sizes[0], MPI_COMM_SELF);
  MPI_Pack(other, count, type, packed[1], Bytes, &sizes[1], MPI_COMM_SELF);
  return memcmp(packed[0], packed[1], sizes[0]) != 0;
}

static void body(Place me) {
  int rank = me.rank, half = me.size / 2;
  MPI_Comm pair = MPI_COMM_NULL;
  MPI_Comm_split(MPI_COMM_WORLD, rank % half, rank, &pair);
  MPI_Comm_set_errhandler(pair, MPI_ERRORS_RETURN);
  _Alignas(16) unsigned char input[Bytes], output[Bytes];
  for (int i = 0; i < Types * Operators * 2; i++) {
    int type = i / 2 / Operators, op = i / 2 % Operators,
        count = i % 2 ? Items : 1;
    fill(input, rank / half, types[type]);
    int class = CALL(Allreduce, Iallreduce, input, output, count, types[type],
                     MPI_MAX + op, pair);
    // The index tells which case failed.
    VERIFY(class == classes[type][op] ? i : -1, i);
    VERIFY(class == MPI_SUCCESS &&
                   differ(output, expected[type][op], count, types[type])
               ? -1
               : i,
           i);
  }
  MPI_Comm_free(&pair);
}

int main(void) {
  MPI_Init(NULL, NULL);
  ask_mpich();
  return run_scenarios((Scenario *[]){body, verified_something}, 2);
}
