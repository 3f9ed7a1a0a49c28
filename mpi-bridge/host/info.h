// Info objects, which the ranks of a process may share. Any thread may call anything.
#pragma once

#include <mpi.h>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace weft {

// Nothing for MPI_INFO_NULL or a missing key. Throws MPI_ERR_INFO for a bad handle.
std::optional<std::string> info_value(MPI_Info info, const char *key);
// Also nothing for a value that is no boolean: a hint that is not understood is ignored.
std::optional<bool> info_flag(MPI_Info info, const char *key);

// What the library says of the whole job under a key of MPI_Comm_get_info, once MPI_Init has run.
std::optional<std::string> job_info_value(const char *key);

// Does nothing for MPI_INFO_NULL.
void set_info_value(MPI_Info info, const char *key, const std::string &value);

using InfoEntries = std::vector<std::pair<const char *, std::string>>;

// The user frees it.
MPI_Info make_info(const InfoEntries &entries);

} // namespace weft
