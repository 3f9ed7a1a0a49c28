// One of MPICH's functions.
#pragma once

#include "host/deferred.h"
#include "host/native_datatypes.h"

#include <type_traits>

namespace weft {

// Ends the job, as the dynamic linker would without Weft.
[[noreturn]] WEFT_COLD void end_for_missing_function(const char *name);

// `datatypes` has a bit for each argument that is a datatype, which may be a lazy one.
template <class Pointer, unsigned datatypes = 0> struct MpichFunction;

template <class Result, class... Arguments, unsigned datatypes>
struct MpichFunction<Result (*)(Arguments...), datatypes> {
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
    if constexpr (datatypes != 0) {
      unsigned index = 0;
      (translate(arguments, (datatypes >> index++ & 1) != 0), ...);
    }
    return pointer(arguments...);
  }

  Result (*pointer)(Arguments...);
  const char *name;

private:
  template <class Argument>
  WEFT_INLINE static void translate(Argument &argument, bool is_datatype) {
    if constexpr (std::is_same_v<Argument, MPI_Datatype>)
      argument = is_datatype ? host::native_type(argument) : argument;
  }
};

} // namespace weft
