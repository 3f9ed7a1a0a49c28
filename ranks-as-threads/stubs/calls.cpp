// How a thread's first MPI call finds the engine. An ordinary process loads it then, so a program
// that never starts MPI is left alone.

#include "api/program_ranks.h"
#include "early_strings.h"
#include "function_table.h"
#include "sharing/rank.h"
#include "stubs/inspection.h"
#include "stubs/openmp_runtime.h"
#include "stubs/start.h"
#include "stubs/stubs.h"

#include <cerrno>
#include <cstdio>
#include <pthread.h>
#include <string_view>
#include <unistd.h>

// MPICH's variables. It uses these too, since they come first.
namespace {
int unweighted, weights_empty, all_handles;
}
#pragma GCC visibility push(default)
extern "C" {
int *MPI_UNWEIGHTED = &unweighted, *MPI_WEIGHTS_EMPTY = &weights_empty;
void *MPI_T_PVAR_ALL_HANDLES = &all_handles;
int MPIR_F08_MPI_STATUS_IGNORE_OBJ[5], MPIR_F08_MPI_STATUSES_IGNORE_OBJ[5];
void *MPI_F08_STATUS_IGNORE = MPIR_F08_MPI_STATUS_IGNORE_OBJ;
void *MPI_F08_STATUSES_IGNORE = MPIR_F08_MPI_STATUSES_IGNORE_OBJ;
void *MPI_F_STATUS_IGNORE, *MPI_F_STATUSES_IGNORE;
int MPIR_fortran_true = 1, MPIR_fortran_false = 0;
}
#pragma GCC visibility pop

namespace weft::ranks {
namespace {

FunctionTable own_functions;
decltype(&weft_join_rank) join_own_rank;
void *mpi_library;

void *load(const char *name) {
  void *library = WEFT_HIDDEN(dlopen)(name, RTLD_LAZY);
  if (!library)
    refuse("%s", dlerror());
  return library;
}

void load_engine() {
  require_mpich_abi();
  check_openmp_runtime_again();
  clean_environment(environ);
  if (const char *reason = why_ordinary_process())
    dprintf(STDERR_FILENO, "weft: note: each rank is an ordinary process, because %s\n", reason);
  mpi_library = load(WEFT_MPI_LIBRARY);
  void *engine = load(formatted("%s/libweft-engine.so", weft_library_directory()));
  own_functions.fill(engine, mpi_library);
  join_own_rank = reinterpret_cast<decltype(join_own_rank)>(dlsym(engine, "weft_join_rank"));
  reinterpret_cast<decltype(&weft_expect_one_rank)>(dlsym(engine, "weft_expect_one_rank"))();
}

bool names_mpich(const char *path) {
  const std::string_view name = file_name(path);
  return name == "libmpi.so" || name.starts_with("libmpi.so.12") || name.starts_with("libmpich.so");
}

} // namespace

void *find_function(int number) {
  const int error = errno;
  void *const *functions = join_shared_rank();
  if (functions) {
    thread_functions = functions;
  } else {
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, load_engine);
    functions = own_functions.entries;
    if (join_own_rank(0, &environ))
      thread_functions = functions;
  }
  errno = error;
  return functions[number];
}

} // namespace weft::ranks

using namespace weft::ranks;

// For the engine, to which MPICH's usual name means the stubs.
WEFT_EXPORT void *weft_open_mpi_library() { return mpi_library; }

// A program that opens MPICH by its path gets the stubs too. This must be a tail call, because
// dlopen searches where its caller's run path says.
WEFT_EXPORT void *dlopen(const char *path, int mode) noexcept {
  return WEFT_HIDDEN(dlopen)(path && names_mpich(path) ? weft_library_path() : path, mode);
}

// gcc's AddressSanitizer would insist on being the first library.
WEFT_EXPORT const char *__asan_default_options() { return "verify_asan_link_order=0"; }
