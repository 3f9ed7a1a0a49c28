// The way into MPICH. Weft defines both MPI_Send and PMPI_Send, so that profilers see thread
// communicators too; MPICH's own function is `mpich.Send`, and MPIX_Type_iov is `mpich.X_Type_iov`.
#pragma once

#include "mpich_functions.h"

namespace weft {

// Filled when the library is loaded.
[[gnu::visibility("hidden")]] extern MpichFunctions mpich;

// An error code of the given class for which MPI_Error_string gives `text`.
int make_error_code(int error_class, const char *call, const char *text);

} // namespace weft
