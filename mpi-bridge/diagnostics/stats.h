// WEFT_STATS: the counters of each rank and the job's load balance, as a table or as one JSON
// object per line.
#pragma once

#include "diagnostics/job_summary.h"
#include "runtime/parent.h"

#include <string_view>

namespace weft {

// Empties the output file, before any process writes to it.
void prepare_stats();
// Moves the counts of a parent's ranks to the report, and leaves the counters at zero.
void set_aside_stats(const Parent &parent);
// Sets all counts aside, and enters their totals.
void summarize_stats(ProcessSummary &summary);
void report_stats(std::span<const ProcessSummary> processes);

// -1 for an unknown name.
long long read_counter(const Counters &counters, std::string_view name);

} // namespace weft
