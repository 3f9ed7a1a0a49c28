// The functions of MPI 4 that Weft itself calls, made from those of MPI 3.1 for a library that has
// no more, such as Cray MPICH 8. Such a library has no large datatypes, but it has long messages.
#include "host/mpich.h"

#include <algorithm>
#include <array>
#include <climits>

namespace weft::host {
namespace {

int narrow_envelope(MPI_Datatype type, MPI_Count *integers, MPI_Count *addresses, MPI_Count *counts,
                    MPI_Count *types, int *combiner) {
  std::array<int, 3> lengths{};
  const int code =
      mpich.Type_get_envelope.bare(type, &lengths[0], &lengths[1], &lengths[2], combiner);
  *integers = lengths[0];
  *addresses = lengths[1];
  *counts = 0;
  *types = lengths[2];
  return code;
}

int narrow_contents(MPI_Datatype type, MPI_Count max_integers, MPI_Count max_addresses,
                    MPI_Count /*max_counts*/, MPI_Count max_types, int *integers,
                    MPI_Aint *addresses, MPI_Count * /*counts*/, MPI_Datatype *types) {
  return mpich.Type_get_contents.bare(type, static_cast<int>(max_integers),
                                      static_cast<int>(max_addresses), static_cast<int>(max_types),
                                      integers, addresses, types);
}

int narrow_pack_size(MPI_Count count, MPI_Datatype type, MPI_Comm comm, MPI_Count *size) {
  int ignored = 0;
  if (const int code = mpich.Pack_size.bare(0, type, comm, &ignored); code != MPI_SUCCESS)
    return code;
  const int code = mpich.Type_size_x.bare(type, size);
  *size *= count;
  return code;
}

MPI_Aint extent_of(MPI_Datatype type) {
  MPI_Aint lower_bound = 0;
  MPI_Aint extent = 0;
  mpich.Type_get_extent.bare(type, &lower_bound, &extent);
  return extent;
}

int reduce_in_pieces(const void *in, void *inout, MPI_Count count, MPI_Datatype type, MPI_Op op) {
  int code = MPI_SUCCESS;
  for (MPI_Count done = 0; done < count && code == MPI_SUCCESS; done += INT_MAX) {
    const MPI_Aint offset = done == 0 ? 0 : done * extent_of(type);
    code = mpich.Reduce_local.bare(
        static_cast<const char *>(in) + offset, static_cast<char *>(inout) + offset,
        static_cast<int>(std::min<MPI_Count>(count - done, INT_MAX)), type, op);
  }
  return code;
}

// Calls `start(count, type)` with the same items, and a count that fits an int.
template <class Start> int with_narrow_count(MPI_Count count, MPI_Datatype type, Start start) {
  if (count <= INT_MAX)
    return start(static_cast<int>(count), type);
  MPI_Datatype piece = MPI_DATATYPE_NULL;
  MPI_Datatype whole = MPI_DATATYPE_NULL;
  mpich.Type_contiguous.bare(INT_MAX, type, &piece);
  const std::array lengths{static_cast<int>(count / INT_MAX), static_cast<int>(count % INT_MAX)};
  const std::array<MPI_Aint, 2> places{0, (count - lengths[1]) * extent_of(type)};
  const std::array types{piece, type};
  mpich.Type_create_struct.bare(2, lengths.data(), places.data(), types.data(), &whole);
  mpich.Type_commit.bare(&whole);
  const int code = start(1, whole);
  mpich.Type_free.bare(&whole);
  mpich.Type_free.bare(&piece);
  return code;
}

int narrow_isend(const void *buffer, MPI_Count count, MPI_Datatype type, int destination, int tag,
                 MPI_Comm comm, MPI_Request *request) {
  return with_narrow_count(count, type, [&](int narrow, MPI_Datatype items) {
    return mpich.Isend.bare(buffer, narrow, items, destination, tag, comm, request);
  });
}

int narrow_irecv(void *buffer, MPI_Count count, MPI_Datatype type, int source, int tag,
                 MPI_Comm comm, MPI_Request *request) {
  return with_narrow_count(count, type, [&](int narrow, MPI_Datatype items) {
    return mpich.Irecv.bare(buffer, narrow, items, source, tag, comm, request);
  });
}

// `room` counts the final null character, and becomes what the whole value needs.
int info_string(MPI_Info info, const char *key, int *room, char *value, int *found) {
  int length = 0;
  int code = mpich.Info_get_valuelen.bare(info, key, &length, found);
  if (code != MPI_SUCCESS || *found == 0)
    return code;
  if (*room > 0) {
    std::string whole(length + 1, '\0');
    code = mpich.Info_get.bare(info, key, length, whole.data(), found);
    value[whole.copy(value, std::min(length, *room - 1))] = '\0';
  }
  *room = length + 1;
  return code;
}

// After the constructor in mpich.cpp.
[[gnu::constructor(102)]] void stand_in_for_mpi_4() {
  const auto stand_in = [](auto &function, auto pointer) {
    if (!function)
      function.pointer = pointer;
  };
  stand_in(mpich.Type_size_c, mpich.Type_size_x.pointer);
  stand_in(mpich.Type_get_extent_c, mpich.Type_get_extent_x.pointer);
  stand_in(mpich.Type_get_envelope_c, narrow_envelope);
  stand_in(mpich.Type_get_contents_c, narrow_contents);
  stand_in(mpich.Pack_size_c, narrow_pack_size);
  stand_in(mpich.Reduce_local_c, reduce_in_pieces);
  stand_in(mpich.Isend_c, narrow_isend);
  stand_in(mpich.Irecv_c, narrow_irecv);
  stand_in(mpich.Info_get_string, info_string);
}

} // namespace
} // namespace weft::host
