#include "host/mpich.h"

#include <dlfcn.h>

namespace weft {

MpichFunctions mpich;

// MPICH may also stand before Weft in the search order, as under a profiler that links it.
void *find_in_mpich(const char *name) {
  static void *const library = [] {
    // In a rank of an unchanged program, stubs have the library's name.
    if (void *const open = dlsym(RTLD_DEFAULT, "weft_open_mpi_library"))
      return reinterpret_cast<void *(*)()>(open)();
    Dl_info found{};
    void *const own_symbol = dlsym(RTLD_DEFAULT, "MPIR_Dup_fn");
    return own_symbol != nullptr && dladdr(own_symbol, &found) != 0
               ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
               : nullptr;
  }();
  return dlsym(library != nullptr ? library : RTLD_NEXT, name);
}

namespace {

template <class Pointer, unsigned datatypes>
void bind_function(MpichFunction<Pointer, datatypes> &function, const char *symbol) {
  function = {reinterpret_cast<Pointer>(find_in_mpich(symbol)), symbol + 1};
}

[[gnu::constructor(101)]] void bind_functions() {
  if (dlsym(RTLD_DEFAULT, "ompi_mpi_comm_world") != nullptr)
    fatal(
        "Open MPI is loaded, but Weft needs a library with MPICH's ABI, such as MPICH, MVAPICH or "
        "Intel MPI; check LD_LIBRARY_PATH, LD_PRELOAD and what the program was linked with");
#define WEFT_BIND(member, symbol) bind_function(mpich.member, #symbol);
  WEFT_MPICH_FUNCTIONS(WEFT_BIND)
#undef WEFT_BIND
}

} // namespace

void end_for_missing_function(const char *name) {
  fatal("the MPI library in use lacks %s; check LD_LIBRARY_PATH and LD_PRELOAD", name);
}

} // namespace weft
