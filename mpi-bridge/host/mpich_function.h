// One of MPICH's functions.
#pragma once

#include "host/deferred.h"

#include <type_traits>

namespace weft {

// Ends the job, as the dynamic linker would without Weft.
[[noreturn]] WEFT_COLD void end_for_missing_function(const char *name);

template <class Pointer> struct MpichFunction;

template <class Result, class... Arguments> struct MpichFunction<Result (*)(Arguments...)> {
  // Whether the library in use has it.
  explicit operator bool() const { return pointer != nullptr; }

  WEFT_INLINE Result operator()(Arguments... arguments) const {
    if constexpr (std::is_same_v<Result, int>)
      return host::after_call(bare(arguments...));
    else
      return bare(arguments...);
  }

  // Leaves the deferred calls to the caller.
  WEFT_INLINE Result bare(Arguments... arguments) const {
    if (pointer == nullptr) [[unlikely]]
      end_for_missing_function(name);
    return pointer(arguments...);
  }

  Result (*pointer)(Arguments...);
  const char *name;
};

} // namespace weft
