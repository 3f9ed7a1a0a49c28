#include "shm/segment.h"

#include "base/error.h"

#include <cerrno>
#include <fcntl.h>
#include <mpi.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

namespace weft::shm {
namespace {

std::byte *checked_mapping(void *pages, std::size_t size) {
  if (pages == MAP_FAILED)
    fail(MPI_ERR_NO_MEM, "cannot map %zu bytes: %s; check `ulimit -v` and vm.max_map_count", size,
         strerror(errno));
  return static_cast<std::byte *>(pages);
}

} // namespace

// The kernel lets only the same user follow such a link, whatever ptrace_scope says.
int open_file_of(FileKey key) {
  return ::open(format("/proc/%d/fd/%d", key.pid, key.descriptor).c_str(),
                O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

Segment Segment::create() {
  const int descriptor = memfd_create("weft", MFD_CLOEXEC);
  if (descriptor < 0)
    fail(MPI_ERR_NO_MEM, "cannot make shared memory: %s; check `ulimit -n`", strerror(errno));
  fchmod(descriptor, S_IRUSR | S_IWUSR);
  return Segment(descriptor);
}

Segment Segment::open(FileKey key) {
  const int descriptor = open_file_of(key);
  if (descriptor < 0)
    fail(MPI_ERR_NO_MEM, "cannot open the shared memory of process ID %d: %s", key.pid,
         strerror(errno));
  return Segment(descriptor);
}

Segment::Segment(Segment &&other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}

Segment &Segment::operator=(Segment &&other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  return *this;
}

Segment::~Segment() {
  if (descriptor_ >= 0)
    close(descriptor_);
}

FileKey Segment::key() const { return {getpid(), descriptor_}; }

void Segment::resize(std::size_t size) const {
  // Passing the limit would raise SIGXFSZ.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    fail(MPI_ERR_NO_MEM, "%zu bytes of shared memory are needed, but `ulimit -f` allows %lu", size,
         limit.rlim_cur);
  if (ftruncate(descriptor_, static_cast<off_t>(size)) != 0)
    fail(MPI_ERR_NO_MEM, "cannot get %zu bytes of shared memory: %s", size, strerror(errno));
}

std::byte *Segment::map(std::size_t offset, std::size_t size, void *at) const {
  return checked_mapping(mmap(at, size, PROT_READ | PROT_WRITE,
                              MAP_SHARED | (at != nullptr ? MAP_FIXED : 0), descriptor_,
                              static_cast<off_t>(offset)),
                         size);
}

std::byte *map_private(std::size_t size) {
  std::byte *const pages = checked_mapping(
      mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size);
  // A huge page would make all of it resident.
  madvise(pages, size, MADV_NOHUGEPAGE);
  return pages;
}

} // namespace weft::shm
