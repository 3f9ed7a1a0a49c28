// MPICH's control variables: through the environment before MPI_Init, and through MPI_T after it.
#pragma once

#include <memory>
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

// To span whatever may start libfabric. It and UCX both patch the C library to see memory freed,
// and together each misses some, so that a cached registration goes stale and data is wrong. UCX
// patches as soon as it is loaded, so libfabric is then told to ask the kernel instead.
std::unique_ptr<TemporaryVariable> keep_memory_hooks_apart();

// Both are for integers. 0 and false if MPICH has no such setting.
int mpich_setting(const char *name);
bool change_mpich_setting(const char *name, int value);

} // namespace weft
