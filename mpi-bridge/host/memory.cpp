// When malloc fails, MPI_Alloc_mem of MPICH 5.0 reports success and returns the null pointer plus
// the alignment.

#include "forwarding.h"

#include <bit>
#include <sys/mman.h>

namespace weft::host {
namespace {

bool is_offset_from_null(void *memory) {
  const auto address = reinterpret_cast<std::uintptr_t>(memory);
  const std::size_t page = page_size();
  return std::has_single_bit(address) && (address < page || msync(memory, page, MS_ASYNC) != 0);
}

} // namespace

int forward::Alloc_mem(MPI_Aint size, MPI_Info info, void *baseptr) {
  const int code = mpich.Alloc_mem(size, info, baseptr);
  if (code != MPI_SUCCESS || baseptr == nullptr || !is_offset_from_null(load_as<void *>(baseptr)))
    return code;
  mpich.Free_mem(std::exchange(*static_cast<void **>(baseptr), nullptr));
  return raise_error(MPI_ERR_NO_MEM, "MPI_Alloc_mem", format("cannot allocate %ld bytes", size));
}

} // namespace weft::host
