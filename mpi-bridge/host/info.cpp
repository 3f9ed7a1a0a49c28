#include "host/info.h"

#include "host/mpich.h"

#include <array>

namespace weft {

std::optional<std::string> info_value(MPI_Info info, const char *key) {
  if (info == MPI_INFO_NULL)
    return std::nullopt;
  std::array<char, MPI_MAX_INFO_VAL + 1> value{};
  int length = value.size();
  int found = 0;
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables);
  if (mpich.Info_get_string(info, key, &length, value.data(), &found) != MPI_SUCCESS)
    fail(MPI_ERR_INFO, "%#x is not an info object, or has been freed; pass MPI_INFO_NULL for none",
         info);
  return found != 0 ? std::optional<std::string>(value.data()) : std::nullopt;
}

std::optional<bool> info_flag(MPI_Info info, const char *key) {
  const std::optional<std::string> value = info_value(info, key);
  if (value == "true" || value == "1")
    return true;
  if (value == "false" || value == "0")
    return false;
  return std::nullopt;
}

std::optional<std::string> job_info_value(const char *key) {
  const MpichErrorsReturn quietly;
  int is_started = 0;
  MPI_Info info = MPI_INFO_NULL;
  mpich.Initialized(&is_started);
  if (is_started == 0 || call_serialized(mpich.Comm_get_info, MPI_COMM_SELF, &info) != MPI_SUCCESS)
    return std::nullopt;
  std::optional<std::string> value = info_value(info, key);
  call_serialized(mpich.Info_free, &info);
  return value;
}

void set_info_value(MPI_Info info, const char *key, const std::string &value) {
  if (info == MPI_INFO_NULL || info_value(info, key) == value)
    return;
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables);
  check(mpich.Info_set(info, key, value.c_str()));
}

MPI_Info make_info(const InfoEntries &entries) {
  const MpichErrorsReturn quietly;
  const std::lock_guard guard(mpich_tables);
  MPI_Info info = MPI_INFO_NULL;
  check(mpich.Info_create(&info));
  for (const auto &[key, value] : entries)
    check(mpich.Info_set(info, key, value.c_str()));
  return info;
}

} // namespace weft
