// WEFT_TRACE: the ranks' timelines, as one file in the Trace Event format.
#pragma once

#include "base/timeline.h"
#include "diagnostics/job_summary.h"

#include <functional>

namespace weft {

// Ends the job if the file cannot be written, before the program has run in vain.
void prepare_trace();
void summarize_trace(ProcessSummary &summary);
// Collective. The first process that traces writes the file.
void write_trace(std::span<const ProcessSummary> processes);

// For a job that ends in a hang. One process writes the file, with the pieces of text that the
// others have made for its origin, in any order.
Nanoseconds trace_origin();
void share_partial_trace(std::span<const TimelineEvent> unfinished, Nanoseconds origin,
                         const std::function<void(std::string_view)> &send);
void write_partial_trace(std::span<const TimelineEvent> unfinished, std::string_view others);

} // namespace weft
