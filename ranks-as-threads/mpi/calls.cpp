#include "mpi/calls.h"

#include "libc/inspection.h"
#include "libc/program.h"
#include "libc/shared_state.h"
#include "stub_lists.h"

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstring>

static_assert(offsetof(weft::ranks::ThreadBlock, header.mpi) == 8192 &&
                  offsetof(weft::ranks::ThreadBlock, header.openmp) == 8200,
              "as in stubs.h");

// MPICH's variables. The program may hold copies of them, so they never change.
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

extern "C" char weft_callbacks[];

namespace weft::ranks {
namespace {

constexpr int callback_count = 4096, callback_size = 16; // as in slow_call.S
std::atomic<void *> callbacks[callback_count];

// For a program that is no rank: it makes no MPI call, or it is a rank's forked child.
// libomp's constructor calls its own functions, and so may come here again.
void *const *own_openmp() {
  static void *functions[openmp_end];
  static std::atomic<bool> is_filled = false;
  if (is_filled)
    return functions;
  char path[PATH_MAX];
  std::snprintf(path, sizeof path, "%s/libomp.so", weft_library_directory());
  void *library = dlopen(path, RTLD_LAZY);
  if (!library)
    refuse("%s", dlerror());
  const char *name = function_names;
  for (int number = 0; number < openmp_end; ++number, name += std::strlen(name) + 1)
    if (number >= mpi_end)
      functions[number] = dlsym(library, name);
  is_filled = true;
  return functions;
}

void *find_function(int number) {
  if (number >= openmp_end)
    return notice_call(number - openmp_end);
  if (number < mpi_end || (!seat.host && refers_to_mpi()))
    start_ranks();
  if (host)
    return attached_host().functions[number];
  if (number < mpi_end)
    refuse("a new thread of a rank's forked child calls MPI");
  this_thread().openmp = own_openmp();
  return this_thread().openmp[number];
}

} // namespace

void *as_rank(void *function) {
  if (!function)
    return nullptr;
  for (int number = 0; number < callback_count; ++number)
    if (void *held = nullptr;
        callbacks[number].compare_exchange_strong(held, function) || held == function)
      return weft_callbacks + number * callback_size;
  refuse("rank %d has given MPI more than %d different functions to call", seat.world_rank,
         callback_count);
}

void *host_address(void *address) {
  void *const *variables = seat.host->functions + openmp_end;
  return address == &unweighted      ? *static_cast<void **>(variables[0])
         : address == &weights_empty ? *static_cast<void **>(variables[1])
         : address == &all_handles   ? *static_cast<void **>(variables[2])
                                     : address;
}

} // namespace weft::ranks

using namespace weft::ranks;

void *weft_find_function(int number) {
  const int error = errno;
  void *function = find_function(number);
  errno = error;
  return function;
}

// No callback has more arguments than the proxy of Fortran's attribute callbacks, or any but
// integers and pointers.
extern "C" long weft_call_back(long a, long b, long c, long d, long e, long f, long g, long h,
                               int number) {
  const auto function = reinterpret_cast<long (*)(long, long, long, long, long, long, long, long)>(
      callbacks[number].load());
  if (program.has_ended)
    return 0;
  if (this_thread().program == &program)
    return function(a, b, c, d, e, f, g, h);
  void *earlier = seat.host->visit(program);
  const long result = function(a, b, c, d, e, f, g, h);
  seat.host->leave(earlier);
  return result;
}
