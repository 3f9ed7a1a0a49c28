#include "comm/hints.h"

#include "comm/memory_kinds.h"
#include "host/info.h"

#include <array>

namespace weft {
namespace {

constexpr auto assertions = std::to_array<std::pair<const char *, bool Hints::*>>({
    {"mpi_assert_no_any_tag", &Hints::no_any_tag},
    {"mpi_assert_no_any_source", &Hints::no_any_source},
    {"mpi_assert_exact_length", &Hints::exact_length},
    {"mpi_assert_allow_overtaking", &Hints::allow_overtaking},
    {"mpi_assert_strict_persistent_collective_ordering", &Hints::strict_persistent_ordering},
});

} // namespace

Hints Hints::updated(MPI_Info info) const {
  if (info == MPI_INFO_NULL)
    return *this;
  Hints hints = *this;
  for (const auto &[key, member] : assertions)
    hints.*member = info_flag(info, key).value_or(hints.*member);
  return hints;
}

MPI_Info Hints::to_info(const std::string &memory_kinds) const {
  InfoEntries entries;
  for (const auto &[key, member] : assertions)
    entries.emplace_back(key, this->*member ? "true" : "false");
  entries.emplace_back(memory_kinds_key, memory_kinds);
  return make_info(entries);
}

} // namespace weft
