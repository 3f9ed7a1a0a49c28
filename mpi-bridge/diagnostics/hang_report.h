// Ends a job that hangs, with one report for all its processes.
#pragma once

#include <string>

namespace weft {

void start_hang_reports();

// Asks the other processes where their ranks wait, prints that under the headline, and writes the
// trace. It returns only if another thread or process is already at it. No lock may be held that a
// polling thread needs.
void end_job_with_report(const std::string &headline);

} // namespace weft
