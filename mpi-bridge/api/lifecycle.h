// What the calls that can start MPI have in common.
#pragma once

#include "runtime/runtime.h"

namespace weft::api {

// The runtime, once it knows the layers above it.
Runtime &composed_runtime();

// This process is to be one rank of an unchanged program.
inline constinit bool expects_one_rank = false;
// Then this starts Weft and makes it that rank, unless that has happened.
void become_expected_rank(int *argc = nullptr, char ***argv = nullptr);

} // namespace weft::api
