// What MPI keeps about files apart from any file. Each rank has its own, as a process does, and
// falls back on those of the process.
#pragma once

#include "io/representation.h"

namespace weft::io {

// The handler of MPI_FILE_NULL, which a new file starts with.
MPI_Errhandler default_file_handler();
// The caller acts as a rank.
void set_default_file_handler(MPI_Errhandler handler);

void register_representation(const std::string &name, UserConversions conversions);
// Throws MPI_ERR_UNSUPPORTED_DATAREP if there is none.
Representation::Ref find_representation(const std::string &name);

} // namespace weft::io
