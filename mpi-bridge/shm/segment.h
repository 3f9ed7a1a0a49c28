// Memory that one process makes and its neighbours map: a System V segment that is marked for
// removal from the start, which Linux still lets others attach. It takes no room in /dev/shm, only
// processes of the same user can map it, and it goes with the last mapping. Mapping it needs no
// descriptor and nothing of /proc, which closes when a process changes its user.
#pragma once

#include <cstddef>

namespace weft::shm {

using SegmentId = int;
inline constexpr SegmentId no_segment = -1;

// With `at`, a mapping replaces what is there. The caller unmaps it.
struct Segment {
  // Zeroed. Throws MPI_ERR_NO_MEM, with the cause.
  static Segment create(std::size_t size, void *at = nullptr);
  // Its maker must still have it mapped. Throws as above, also if its size is another.
  static Segment open(SegmentId id, std::size_t size, void *at = nullptr);

  SegmentId id;
  std::byte *bytes;
};

// Zeroed memory of this process alone, whose pages cost nothing until they are touched.
std::byte *map_private(std::size_t size);

} // namespace weft::shm
