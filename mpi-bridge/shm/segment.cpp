#include "shm/segment.h"

#include "base/error.h"

#include <cerrno>
#include <mpi.h>
#include <sys/mman.h>
#include <sys/shm.h>
#include <sys/stat.h>

namespace weft::shm {
namespace {

std::byte *checked_mapping(void *pages, std::size_t size) {
  if (pages == MAP_FAILED)
    fail(MPI_ERR_NO_MEM, "cannot map %zu bytes: %s; check `ulimit -v` and vm.max_map_count", size,
         strerror(errno));
  return static_cast<std::byte *>(pages);
}

void *attach_segment(SegmentId id, void *at) {
  return shmat(id, at, at != nullptr ? SHM_REMAP : 0);
}

} // namespace

Segment Segment::create(std::size_t size, void *at) {
  const SegmentId id = shmget(IPC_PRIVATE, size, S_IRUSR | S_IWUSR | SHM_NORESERVE);
  if (id == no_segment)
    fail(MPI_ERR_NO_MEM,
         "cannot get %zu bytes of shared memory: %s; check kernel.shmmni, shmmax and shmall", size,
         strerror(errno));
  void *const pages = attach_segment(id, at);
  shmctl(id, IPC_RMID, nullptr);
  return {id, checked_mapping(pages, size)};
}

Segment Segment::open(SegmentId id, std::size_t size, void *at) {
  if (shmid_ds state{}; shmctl(id, IPC_STAT, &state) != 0 || state.shm_segsz != size)
    fail(MPI_ERR_NO_MEM, "cannot open the shared memory of another process, which has ended or "
                         "has changed its user");
  return {id, checked_mapping(attach_segment(id, at), size)};
}

std::byte *map_private(std::size_t size) {
  std::byte *const pages = checked_mapping(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
  // A huge page would make all of it resident.
  madvise(pages, size, MADV_NOHUGEPAGE);
  return pages;
}

} // namespace weft::shm
