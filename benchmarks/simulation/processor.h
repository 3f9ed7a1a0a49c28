// Comes before each instrumented source. The compiler reports loads and stores, but not these two
// instructions, so they become calls.
#pragma once

#define cpu_relax real_cpu_relax
#define prefetch_for_write real_prefetch_for_write
#include "base/compiler.h"
#undef cpu_relax
#undef prefetch_for_write

namespace weft {

void cpu_relax() noexcept;
void prefetch_for_write(const void *address) noexcept;

} // namespace weft
