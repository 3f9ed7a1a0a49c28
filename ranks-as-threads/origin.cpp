#include "origin.h"

#include "early_strings.h"
#include "linkage.h"

namespace weft::ranks {

void start_ordinary_processes(const Origin &origin, const char *reason) {
  const char *supervisor = formatted("%s/../libexec/weft-processes", origin.libraries);
  run(supervisor,
      joined({supervisor, formatted("%d", origin.ranks), reason, origin.path}, origin.arguments),
      origin.environment);
}

} // namespace weft::ranks
