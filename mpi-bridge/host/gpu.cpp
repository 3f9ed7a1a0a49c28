#include "host/gpu.h"

#include "base/error.h"
#include "host/mpich.h"

#include <algorithm>
#include <array>
#include <cerrno>
#include <fstream>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace weft::host {
namespace {

// No system has smaller pages.
constexpr std::uintptr_t probe_unit = 4096;

bool library_takes_gpu_buffers() {
  return std::ranges::any_of(
      std::array{"PMPIX_Query_cuda_support", "PMPIX_Query_hip_support", "PMPIX_Query_ze_support"},
      [](const char *name) {
        const auto query = reinterpret_cast<int (*)()>(find_in_mpich(name));
        return query != nullptr && query() != 0;
      });
}

// The mappings also show what the loaders of other ranks in this address space have loaded.
bool has_gpu_driver() {
  std::ifstream mappings("/proc/self/maps");
  for (std::string line; std::getline(mappings, line);)
    for (const char *name : {"/libcuda.so", "/libamdhip64.so", "/libze_loader.so"})
      if (line.find(name) != std::string::npos)
        return true;
  return false;
}

// The kernel reads the word in order to compare it, and wakes nobody.
bool is_readable(std::uintptr_t word) {
  return syscall(SYS_futex, word, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0, word, 0) >= 0 || errno != EFAULT;
}

bool is_mapped(std::uintptr_t address) {
  unsigned char is_resident = 0;
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return mincore(reinterpret_cast<void *>(address - address % getpagesize()), 1, &is_resident) == 0;
}

} // namespace

// A driver may be loaded long after MPI_Init, so its device file counts too.
void look_for_gpu() {
  if (access("/dev/nvidiactl", F_OK) == 0 || access("/dev/kfd", F_OK) == 0 || has_gpu_driver() ||
      library_takes_gpu_buffers())
    gpu_may_be_present = true;
}

// The drivers reserve a GPU's addresses in the process with a mapping that allows no access.
void require_host_memory(const void *address) {
  if (!gpu_may_be_present)
    return;
  // This spares most calls the system call.
  thread_local std::array<std::uintptr_t, 64> readable_pages{};
  const std::uintptr_t page = reinterpret_cast<std::uintptr_t>(address) / probe_unit;
  std::uintptr_t &known = readable_pages[page % readable_pages.size()];
  if (known == page)
    return;
  const int saved_errno = errno;
  const bool can_read = is_readable(page * probe_unit);
  const bool is_device = !can_read && is_mapped(page * probe_unit);
  errno = saved_errno;
  if (is_device)
    fail(MPI_ERR_BUFFER,
         "the processor cannot reach the buffer at %p, which seems to be GPU device memory; Weft's "
         "ranks take host or managed memory only, so copy it there, or turn GPU-aware MPI off",
         address);
  if (can_read)
    known = page;
}

} // namespace weft::host
