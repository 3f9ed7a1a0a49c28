// rank.h where Weft cannot start further loaders.

#include "sharing/rank.h"

namespace weft::ranks {

void start_hub(const Origin &origin) {
  start_ordinary_processes(origin, "sharing an address space needs x86-64 and glibc 2.34");
}

void link_to_hub() {}

void *const *join_shared_rank() { return nullptr; }

} // namespace weft::ranks
