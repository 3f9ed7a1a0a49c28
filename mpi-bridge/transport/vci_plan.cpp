#include "transport/vci_plan.h"

#include "base/machine.h"
#include "base/settings.h"

#include <algorithm>
#include <cstdlib>

namespace weft {
namespace {

long leading_number(const char *name) {
  const char *text = std::getenv(name);
  return text != nullptr ? std::clamp(std::strtol(text, nullptr, 10), 0L, 1L << 30) : 0;
}

} // namespace

int planned_vci_count(int processes, int threads) {
  return processes == 1 ? 0 : settings.vcis.value_or(std::clamp(threads, 1, default_vci_cap));
}

int expected_team_size() {
  const long asked = leading_number("OMP_NUM_THREADS");
  return asked > 0 ? static_cast<int>(asked) : usable_cpu_count();
}

int launched_process_count() {
  if (const long size = leading_number("PMI_SIZE"); size > 0)
    return static_cast<int>(size);
  for (const char *sign : {"PMI_RANK", "PMI_FD", "PMI_PORT", "PMIX_RANK"})
    if (std::getenv(sign) != nullptr)
      return 0;
  return 1;
}

} // namespace weft
