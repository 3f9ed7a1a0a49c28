// A background thread for what no rank is attending to: VCIs whose threads compute or have left
// their region, ranks with work left after their region, and the service endpoint. It sleeps
// between rounds, and exists only in jobs that need it.
#pragma once

namespace weft {

// Any thread, any number of times.
void start_progress_thread();
void stop_progress_thread();

// While one exists, the progress thread looks more often, because a remote rank may depend on it
// alone.
class ProgressAlert {
public:
  ProgressAlert();
  ~ProgressAlert();
  ProgressAlert(const ProgressAlert &) = delete;
  ProgressAlert &operator=(const ProgressAlert &) = delete;
};

} // namespace weft
