// MPICH's operator MPIX_EQUAL.
#pragma once

#include "coll/arguments.h"

namespace weft::coll {

// Writes one int to the output: whether all ranks of the intracommunicator have the same bytes.
// Without a root, all ranks get it.
void reduce_equal(Comm &comm, const void *input, const Side &output, std::optional<int> root);

} // namespace weft::coll
