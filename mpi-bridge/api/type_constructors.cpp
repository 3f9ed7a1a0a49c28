// A rank's calls that make a datatype. Each returns false if the library is to make it.

#include "api_functions.h"
#include "host/lazy_datatypes.h"

namespace weft::api {

using host::define_lazy_type;

bool Type_contiguous(int count, MPI_Datatype oldtype, MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_CONTIGUOUS, {count}, {&oldtype, 1}, newtype);
}

bool Type_vector(int count, int blocklength, int stride, MPI_Datatype oldtype,
                 MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_VECTOR, {count, blocklength, stride}, {&oldtype, 1},
                          newtype);
}

bool Type_create_hvector(int count, int blocklength, MPI_Aint stride, MPI_Datatype oldtype,
                         MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_HVECTOR, {count, blocklength, stride}, {&oldtype, 1},
                          newtype);
}

bool Type_indexed(int count, const int array_of_blocklengths[], const int array_of_displacements[],
                  MPI_Datatype oldtype, MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_INDEXED,
                          {count, {array_of_blocklengths, count}, {array_of_displacements, count}},
                          {&oldtype, 1}, newtype);
}

bool Type_create_hindexed(int count, const int array_of_blocklengths[],
                          const MPI_Aint array_of_displacements[], MPI_Datatype oldtype,
                          MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_HINDEXED,
                          {count, {array_of_blocklengths, count}, {array_of_displacements, count}},
                          {&oldtype, 1}, newtype);
}

bool Type_create_indexed_block(int count, int blocklength, const int array_of_displacements[],
                               MPI_Datatype oldtype, MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_INDEXED_BLOCK,
                          {count, blocklength, {array_of_displacements, count}}, {&oldtype, 1},
                          newtype);
}

bool Type_create_hindexed_block(int count, int blocklength, const MPI_Aint array_of_displacements[],
                                MPI_Datatype oldtype, MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_HINDEXED_BLOCK,
                          {count, blocklength, {array_of_displacements, count}}, {&oldtype, 1},
                          newtype);
}

bool Type_create_struct(int count, const int array_of_blocklengths[],
                        const MPI_Aint array_of_displacements[],
                        const MPI_Datatype array_of_types[], MPI_Datatype *newtype) {
  return count > 0 && array_of_types != nullptr &&
         define_lazy_type(MPI_COMBINER_STRUCT,
                          {count, {array_of_blocklengths, count}, {array_of_displacements, count}},
                          {array_of_types, array_of_types + count}, newtype);
}

bool Type_create_subarray(int ndims, const int array_of_sizes[], const int array_of_subsizes[],
                          const int array_of_starts[], int order, MPI_Datatype oldtype,
                          MPI_Datatype *newtype) {
  return define_lazy_type(
      MPI_COMBINER_SUBARRAY,
      {ndims, {array_of_sizes, ndims}, {array_of_subsizes, ndims}, {array_of_starts, ndims}, order},
      {&oldtype, 1}, newtype);
}

bool Type_create_resized(MPI_Datatype oldtype, MPI_Aint lb, MPI_Aint extent,
                         MPI_Datatype *newtype) {
  return define_lazy_type(MPI_COMBINER_RESIZED, {lb, extent}, {&oldtype, 1}, newtype);
}

} // namespace weft::api
