#include "host/mpich_settings.h"

#include "host/library.h"
#include "host/mpich.h"

#include <cstdlib>
#include <cstring>
#include <dlfcn.h>

namespace weft {
namespace {

template <class Use> bool use_setting(const char *name, Use use) {
  const std::lock_guard guard(mpich_tables);
  // Never finalized: starting MPI_T anew would undo what MPI_Init and Weft have set.
  static const bool is_open = [] {
    int provided = 0;
    return mpich.T_init_thread(MPI_THREAD_MULTIPLE, &provided) == MPI_SUCCESS;
  }();
  int index = 0;
  int count = 0;
  MPI_T_cvar_handle handle = MPI_T_CVAR_HANDLE_NULL;
  if (!is_open || mpich.T_cvar_get_index(name, &index) != MPI_SUCCESS ||
      mpich.T_cvar_handle_alloc(index, nullptr, &handle, &count) != MPI_SUCCESS)
    return false;
  const bool used = use(handle) == MPI_SUCCESS;
  mpich.T_cvar_handle_free(&handle);
  return used;
}

} // namespace

TemporaryVariable::TemporaryVariable(const char *name, const std::string &value) : name_(name) {
  if (const char *before = std::getenv(name))
    before_ = before;
  setenv(name, value.c_str(), 1);
}

TemporaryVariable::~TemporaryVariable() {
  if (before_)
    setenv(name_, before_->c_str(), 1);
  else
    unsetenv(name_);
}

std::unique_ptr<TemporaryVariable> keep_memory_hooks_apart() {
  constexpr const char *variable = "FI_MR_CACHE_MONITOR";
  const char *const monitor = std::getenv(variable);
  const bool is_safe = monitor != nullptr && (std::strcmp(monitor, "kdreg2") == 0 ||
                                              std::strcmp(monitor, "disabled") == 0);
  if (is_safe || dlopen("libucm.so.0", RTLD_LAZY | RTLD_NOLOAD) == nullptr)
    return nullptr;
  return std::make_unique<TemporaryVariable>(variable, "userfaultfd");
}

int mpich_setting(const char *name) {
  int value = 0;
  use_setting(name, [&](MPI_T_cvar_handle handle) { return mpich.T_cvar_read(handle, &value); });
  return value;
}

bool change_mpich_setting(const char *name, int value) {
  return use_setting(name,
                     [&](MPI_T_cvar_handle handle) { return mpich.T_cvar_write(handle, &value); });
}

bool host::allows_aliased_buffers() {
  static const bool allows = [] {
    int checks = 1;
    use_setting("MPIR_CVAR_COLL_ALIAS_CHECK",
                [&](MPI_T_cvar_handle handle) { return mpich.T_cvar_read(handle, &checks); });
    return checks == 0;
  }();
  return allows;
}

} // namespace weft
