#include "host/mpich.h"

#include "base/error.h"

#include <dlfcn.h>

namespace weft {

MpichFunctions mpich;

namespace {

// MPICH may also stand before Weft in the search order, as under a profiler that links it.
void *find_in_mpich(const char *name) {
  static void *const library = [] {
    Dl_info found{};
    void *const own_symbol = dlsym(RTLD_DEFAULT, "MPIR_Dup_fn");
    return own_symbol != nullptr && dladdr(own_symbol, &found) != 0
               ? dlopen(found.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
               : nullptr;
  }();
  return dlsym(library != nullptr ? library : RTLD_NEXT, name);
}

template <class Function> void bind_function(Function &pointer, const char *name) {
  pointer = reinterpret_cast<Function>(find_in_mpich(name));
  if (pointer == nullptr)
    fatal("the MPI library in use lacks %s; Weft needs MPICH %s or a later one of the same ABI "
          "(check LD_LIBRARY_PATH and LD_PRELOAD)",
          name, MPICH_VERSION);
}

[[gnu::constructor(101)]] void bind_functions() {
  // First the one whose absence says most.
  bind_function(mpich.X_Stream_create.pointer, "PMPIX_Stream_create");
#define WEFT_BIND(member, symbol) bind_function(mpich.member.pointer, #symbol);
  WEFT_MPICH_FUNCTIONS(WEFT_BIND)
#undef WEFT_BIND
}

} // namespace

int make_error_code(int error_class, const char *call, const char *text) {
  // Exported for MPICH's I/O layer. Unlike MPI_Add_error_code, it uses up nothing.
  using Create = int (*)(int, int, const char *, int, int, const char *, const char *, ...);
  static const auto create = reinterpret_cast<Create>(find_in_mpich("MPIR_Err_create_code"));
  if (create == nullptr || error_class > MPICH_ERR_LAST_CLASS || error_class < 0 ||
      error_class == MPI_ERR_IN_STATUS)
    return error_class;
  return create(MPI_SUCCESS, 0, call, 0, error_class, "**other", "%s", text);
}

} // namespace weft
