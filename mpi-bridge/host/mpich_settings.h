// MPICH's control variables: through the environment before MPI_Init, and through MPI_T after it.
#pragma once

#include <optional>
#include <string>

namespace weft {

// Sets a variable for MPICH to read, and restores it for the programs that this one starts.
class TemporaryVariable {
public:
  TemporaryVariable(const char *name, const std::string &value);
  ~TemporaryVariable();
  TemporaryVariable(const TemporaryVariable &) = delete;
  TemporaryVariable &operator=(const TemporaryVariable &) = delete;

private:
  const char *name_;
  std::optional<std::string> before_;
};

// Both are for integers. 0 and false if MPICH has no such setting.
int mpich_setting(const char *name);
bool change_mpich_setting(const char *name, int value);

} // namespace weft
