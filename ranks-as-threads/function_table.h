// The functions that the stubs lead to.

#pragma once

#include "linkage.h"
#include "stub_lists.h"

#include <cstring>
#include <dlfcn.h>

namespace weft::ranks {

struct FunctionTable {
  // Takes handles for dlsym.
  void fill(void *engine, void *mpi_library) {
    const char *name = function_names;
    for (int number = 0; number < all_functions; ++number, name += std::strlen(name) + 1) {
      void *const found = dlsym(number < engine_functions ? engine : mpi_library, name);
      entries[number] = found ? found : reinterpret_cast<void *>(refuse_missing_function);
    }
  }

  void *entries[all_functions];

private:
  static void refuse_missing_function() {
    refuse("the MPI library in use lacks a function that the program calls; build Weft with it");
  }
};

} // namespace weft::ranks
