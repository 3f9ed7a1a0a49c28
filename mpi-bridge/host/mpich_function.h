// One of MPICH's functions.
#pragma once

#include "base/compiler.h"

#include <type_traits>
#include <utility>

namespace weft {

// MPICH returns MPI_SUCCESS once it has called an error handler. Weft's own handler therefore only
// sets this function, which deals with the error after the call and gives its code.
inline WEFT_THREAD_LOCAL int (*deferred_error)() = nullptr;

template <class Pointer> struct MpichFunction;

template <class Result, class... Arguments> struct MpichFunction<Result (*)(Arguments...)> {
  WEFT_INLINE Result operator()(Arguments... arguments) const {
    const Result result = pointer(arguments...);
    if constexpr (std::is_same_v<Result, int>)
      if (deferred_error != nullptr) [[unlikely]]
        return std::exchange(deferred_error, nullptr)();
    return result;
  }

  Result (*pointer)(Arguments...);
};

} // namespace weft
