#include "comm/memory_kinds.h"

#include "comm/session.h"
#include "host/info.h"

#include <algorithm>
#include <sstream>
#include <strings.h>

namespace weft {
namespace {

std::vector<std::string> fields_of(const std::string &text, char separator) {
  std::vector<std::string> fields;
  std::istringstream stream(text);
  for (std::string field; std::getline(stream, field, separator);)
    fields.push_back(field);
  return fields;
}

bool is_among(const std::string &name, const std::vector<std::string> &names) {
  return std::ranges::any_of(
      names, [&](const std::string &each) { return strcasecmp(each.c_str(), name.c_str()) == 0; });
}

// Such as "mpi:alloc_mem:win_allocate".
bool is_restricted_mpi_kind(const std::string &kind) {
  const std::vector<std::string> parts = fields_of(kind, ':');
  return parts.size() > 1 && is_among(parts.front(), {"mpi"}) &&
         std::all_of(parts.begin() + 1, parts.end(), [](const std::string &restrictor) {
           return is_among(restrictor, {"alloc_mem", "win_allocate", "win_allocate_shared"});
         });
}

} // namespace

std::string supported_memory_kinds(MPI_Info info) {
  std::optional<std::string> asked = info_value(info, memory_kinds_key);
  if (!asked)
    asked = job_info_value(memory_kinds_key);
  std::string kinds = "mpi,system";
  for (const std::string &kind : fields_of(asked.value_or(""), ','))
    if (is_restricted_mpi_kind(kind) && !is_among(kind, fields_of(kinds, ',')))
      kinds += "," + kind;
  return kinds;
}

std::string memory_kinds_of(const Comm &comm) {
  return comm.session != nullptr ? comm.session->hints.memory_kinds
                                 : supported_memory_kinds(MPI_INFO_NULL);
}

} // namespace weft
