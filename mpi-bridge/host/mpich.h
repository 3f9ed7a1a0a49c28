// The way into MPICH, for host/ and net/ alone. Weft defines both MPI_Send and PMPI_Send, so that
// profilers see thread communicators too; MPICH's own function is `mpich.Send`, and MPIX_Type_iov
// is `mpich.X_Type_iov`. `if (mpich.X_Type_iov)` asks whether the library in use has it.
#pragma once

#include "host/errors.h"
#include "mpich_functions.h"

#include <mutex>

namespace weft {

// Filled when the library is loaded.
[[gnu::visibility("hidden")]] extern MpichFunctions mpich;

// A symbol that mpi.h does not declare, or null.
void *find_in_mpich(const char *name);

using host::error_text;

// Throws what a call into MPICH returned, unless it succeeded.
WEFT_INLINE void check(int code) {
  if (code != MPI_SUCCESS) [[unlikely]]
    throw Error(code, error_text(code));
}

// While one lives, the errors that MPICH raises on this thread are only returned, for check() to
// throw. That holds for all handlers that host/error_handlers.h stands in for.
class MpichErrorsReturn {
public:
  MpichErrorsReturn() = default;
  ~MpichErrorsReturn() { active = outer_; }
  MpichErrorsReturn(const MpichErrorsReturn &) = delete;
  MpichErrorsReturn &operator=(const MpichErrorsReturn &) = delete;

  static inline WEFT_THREAD_LOCAL bool active = false;

private:
  bool outer_ = std::exchange(active, true);
};

// Guards the tables that MPICH leaves unguarded; see `serialized` in forwarding.txt. Call through
// bare() while it is held, so that no handler of the user's runs under it.
inline std::recursive_mutex mpich_tables;

template <class Function, class... Arguments>
int call_serialized(const Function &function, Arguments... arguments) {
  const std::lock_guard guard(mpich_tables);
  return function.bare(arguments...);
}

} // namespace weft
