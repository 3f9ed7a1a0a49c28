#include "harness.h"

#include <dlfcn.h>

void check_libraries(void) {
  void *program = dlopen(NULL, RTLD_NOW);
  bool bridge = dlsym(program, "ompx_mpi_comm");
  bool fork = dlsym(program, "kmp_hooks_register");
  dlclose(program);
#ifdef BENCH_WEFT
  if (!bridge || !fork)
    fail("Weft's bridge or its libomp is not loaded");
#else
  if (bridge || fork)
    fail("a baseline has Weft's bridge or its libomp loaded");
#endif
}
