// A background thread for what no rank is attending to: VCIs whose threads compute or have left
// their region, ranks with work left after their region, and the service endpoint. It sleeps
// between rounds, and exists only in jobs that need it.
#pragma once

namespace weft {

// Any thread, any number of times.
void start_caretaker();
void stop_caretaker();

// While one exists, the caretaker looks more often, because a remote rank may depend on it alone.
class CaretakerAlert {
public:
  CaretakerAlert();
  ~CaretakerAlert();
  CaretakerAlert(const CaretakerAlert &) = delete;
  CaretakerAlert &operator=(const CaretakerAlert &) = delete;
};

} // namespace weft
