// Whose a handle is. MPICH's null handle of each kind is followed by 2^26 - 1 values that MPICH
// never hands out and rejects as invalid; Weft numbers its objects there.
#pragma once

#include "base/handles.h"
#include "host/newer_mpi.h"

namespace weft {

inline constexpr std::uint32_t handle_index_limit = 1U << 26;

WEFT_INLINE bool is_weft_handle(int handle, int null_handle) {
  return handle_index(handle, null_handle) - 1 < handle_index_limit - 1;
}

// Whether it looks like one of the library's objects of that kind. Four bits hold the kind, and the
// top two say how the object is stored.
constexpr bool is_host_handle(int handle, int null_handle) {
  return (handle & 0x3c000000) == null_handle && static_cast<std::uint32_t>(handle) >> 30 != 0;
}

// Such as MPI_SUM among the operators, or MPI_TAG_UB among the keyvals.
constexpr bool is_predefined_handle(int handle) {
  return static_cast<std::uint32_t>(handle) >> 30 == 1;
}

// Such as MPI_TAG_UB and MPI_WIN_BASE.
constexpr bool is_predefined_keyval(int keyval) {
  return (keyval & ~0x03ffffff) == (MPI_TAG_UB & ~0x03ffffff);
}

namespace host {

// Of MPICH's extension. Above this layer a stream is only kept and handed back.
using Stream = MPIX_Stream;
inline constexpr Stream no_stream = MPIX_STREAM_NULL;

} // namespace host

} // namespace weft
