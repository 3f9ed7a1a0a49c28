// WEFT_TRACE: the ranks' timelines, as one file in the Trace Event format.
#pragma once

#include "diagnostics/job_summary.h"

namespace weft {

// Ends the job if the file cannot be written, before the program has run in vain.
void prepare_trace();
void summarize_trace(ProcessSummary &summary);
// Collective. The first process that traces writes the file.
void write_trace(std::span<const ProcessSummary> processes);

} // namespace weft
