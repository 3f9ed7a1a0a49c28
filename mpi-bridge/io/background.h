// Nonblocking reads and writes, which a few threads of the process carry out.
#pragma once

#include "io/access.h"
#include "p2p/operation.h"

namespace weft::io {

// How many of a file's requests have not completed.
using PendingCount = std::shared_ptr<std::atomic<int>>;

// `scope` is the number of the file, whose error handler applies.
MPI_Request start_in_background(Endpoint &owner, std::unique_ptr<Access> access,
                                PendingCount pending, int scope);

} // namespace weft::io
