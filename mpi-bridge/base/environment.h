// Looks at an environment that need not be the calling C library's. Nothing here allocates.
#pragma once

#include <cstring>

namespace weft {

// `name` may go on with "=VALUE".
inline bool assigns(const char *assignment, const char *name) {
  const std::size_t length = strchrnul(name, '=') - name;
  return std::strncmp(assignment, name, length) == 0 && assignment[length] == '=';
}

// Null if it is not set. So is `environment` after clearenv().
inline char *value_in(char *const *environment, const char *name) {
  for (; environment != nullptr && *environment != nullptr; ++environment)
    if (assigns(*environment, name))
      return std::strchr(*environment, '=') + 1;
  return nullptr;
}

} // namespace weft
