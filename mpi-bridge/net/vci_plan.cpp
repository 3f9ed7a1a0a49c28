#include "net/vci_plan.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/settings.h"
#include "net/launcher.h"

#include <algorithm>

namespace weft {

int planned_vci_count(int processes, int threads) {
  return processes == 1 ? 0 : settings.vcis.value_or(std::clamp(threads, 1, default_vci_cap));
}

int expected_team_size() {
  const int asked = number_in_environment("OMP_NUM_THREADS");
  return asked > 0 ? asked : usable_cpu_count();
}

int agree_on_vci_count() {
  const int processes = launched_process_count();
  const int wanted = planned_vci_count(processes, expected_team_size());
  if (const std::optional<int> agreed = agree_through_launcher(wanted)) {
    if (settings.vcis && *agreed != wanted)
      warn("WEFT_VCIS=%d, but another process asks for %d VCIs; all use %d", wanted, *agreed,
           *agreed);
    return *agreed;
  }
  // Only what every process is sure to have in common may count: their CPUs can differ.
  const int threads = number_in_environment("OMP_NUM_THREADS");
  return planned_vci_count(processes, threads > 0 ? threads : default_vci_cap / 2);
}

} // namespace weft
