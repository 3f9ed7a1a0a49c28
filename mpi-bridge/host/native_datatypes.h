// The handles that MPICH knows for lazy datatypes (see lazy_datatypes.h). `mpich.X` turns its
// datatype arguments into these by itself. Any thread may call anything.
#pragma once

#include "host/handles.h"

#include <vector>

namespace weft::host {

constexpr bool is_lazy_type(MPI_Datatype handle) {
  return (handle & 0xfc000000) == MPI_DATATYPE_NULL && handle != MPI_DATATYPE_NULL;
}

// Makes the type in MPICH, if it is not there yet. A handle that is not in use stays as it is.
MPI_Datatype materialize(MPI_Datatype lazy) noexcept;

WEFT_INLINE MPI_Datatype native_type(MPI_Datatype handle) {
  return is_lazy_type(handle) ? materialize(handle) : handle;
}

// The other way, for a handle that MPICH shows to a callback.
MPI_Datatype user_type(MPI_Datatype native);

// An array argument. MPICH is done with it when the call returns, also a nonblocking one.
class NativeTypes {
public:
  // Whose ranks the array has an entry for.
  enum class Peers : std::uint8_t { All, Sources, Destinations };

  NativeTypes(const MPI_Datatype *types, MPI_Count count);
  NativeTypes(const MPI_Datatype *types, MPI_Comm comm, Peers peers);

  MPI_Datatype *data() { return copy_.empty() ? const_cast<MPI_Datatype *>(given_) : copy_.data(); }

private:
  const MPI_Datatype *given_;
  std::vector<MPI_Datatype> copy_;
};

} // namespace weft::host
