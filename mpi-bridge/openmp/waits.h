// What a rank does while its thread waits inside libomp. See kmp_hooks.h for when each is called.
#pragma once

#include <kmp_hooks.h>

namespace weft {

int poll_in_openmp(kmp_hooks_wait_t construct, uint64_t turn);
int64_t begin_omp_sleep(void *sleeper);

} // namespace weft
