// WEFT_STATS: the counters of each rank, as a table or as one JSON object per line.
#pragma once

#include "runtime/parent.h"

#include <string_view>

namespace weft {

// Empties the output file, before any process writes to it.
void prepare_stats();
// Moves the counts of a parent's ranks to the report, and leaves the counters at zero.
void set_aside_stats(const Parent &parent);
void report_stats();

// -1 for an unknown name.
long long read_counter(const Counters &counters, std::string_view name);

} // namespace weft
