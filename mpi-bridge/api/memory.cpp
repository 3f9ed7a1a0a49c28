// Memory that the program asks MPI for.

#include "api/entry.h"

#include <bit>
#include <sys/mman.h>
#include <unistd.h>

namespace weft::api {
namespace {

// When malloc fails, MPICH 5.0 reports success and returns the null pointer plus the alignment.
bool is_failure(void *memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const auto page = static_cast<std::uintptr_t>(getpagesize());
  return std::has_single_bit(address) && (address < page || msync(memory, page, MS_ASYNC) != 0);
}

} // namespace

int Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr) {
  const int code = mpich.Alloc_mem(size, info, baseptr);
  if (code != MPI_SUCCESS || baseptr == nullptr || !is_failure(load_as<void *>(baseptr)))
    return code;
  mpich.Free_mem(std::exchange(*static_cast<void **>(baseptr), nullptr));
  fail(MPI_ERR_NO_MEM, "cannot allocate %ld bytes", size);
}

} // namespace weft::api
