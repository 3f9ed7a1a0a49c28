// Lets jobs that share a machine keep off each other's CPUs. A process claims CPU N with a shared
// lock on byte N of the directory /dev/shm, which every user can open and nobody can lock
// exclusively. The program inherits the descriptor, so the claim ends with it, however it ends.

#ifndef WEFT_WRAPPERS_CLAIMS_H
#define WEFT_WRAPPERS_CLAIMS_H

#include <fcntl.h>
#include <hwloc.h>
#include <unistd.h>

namespace weft {

/// False, with nothing claimed, if another process has one of them.
inline bool claimCpus(hwloc_const_cpuset_t cpus) {
  // Programs count on getting the low descriptors.
  constexpr int lowestDescriptor = 200;
  const int directory = open("/dev/shm", O_RDONLY);
  bool isFree = true;
  for (int cpu = -1; isFree && (cpu = hwloc_bitmap_next(cpus, cpu)) != -1;) {
    // Locking first means that of two jobs that start at once, at least one sees the other.
    struct flock lock{};
    lock.l_type = F_RDLCK;
    lock.l_start = cpu;
    lock.l_len = 1;
    fcntl(directory, F_OFD_SETLK, &lock);
    lock.l_type = F_WRLCK;
    isFree = fcntl(directory, F_OFD_GETLK, &lock) != 0 || lock.l_type == F_UNLCK;
  }
  if (isFree)
    fcntl(directory, F_DUPFD, lowestDescriptor);
  close(directory);
  return isFree;
}

} // namespace weft

#endif
