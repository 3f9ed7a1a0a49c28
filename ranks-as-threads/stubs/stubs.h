// What the generated MPI functions of libweft-ranks are made of. Each passes its arguments on to
// the engine's function of the same name, as a tail call.

#pragma once

#include "linkage.h"

namespace weft::ranks {

// Every argument is an integer or a pointer, and so takes the place of a pointer.
using Word = void *;

// In the order of `function_names`. Null until the thread has joined its rank.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local void *const *thread_functions =
    nullptr;
// An argument would shift the others, and spoil the tail call.
[[gnu::tls_model("initial-exec")]] inline constinit thread_local int wanted_function = 0;

// Loads the engine if need be, and prepares the thread to call that function.
void *find_function(int number);

template <class Result, class... Words> [[gnu::noinline]] Result call_slowly(Words... words) {
  return reinterpret_cast<Result (*)(Words...)>(find_function(wanted_function))(words...);
}

template <class Result, class... Words>
[[gnu::always_inline]] inline Result call(int number, Words... words) {
  if (void *const *functions = thread_functions) [[likely]]
    return reinterpret_cast<Result (*)(Words...)>(functions[number])(words...);
  wanted_function = number;
  return call_slowly<Result>(words...);
}

} // namespace weft::ranks
