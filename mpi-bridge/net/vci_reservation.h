// Asking MPICH for VCIs, before it starts.
#pragma once

#include "host/mpich_settings.h"

namespace weft {

// Spans MPICH's initialization, and asks it for VCIs through the environment.
class VciReservation {
public:
  VciReservation();
  ~VciReservation();
  VciReservation(const VciReservation &) = delete;
  VciReservation &operator=(const VciReservation &) = delete;

  int count() const { return count_; }

private:
  int count_;
  TemporaryVariable variable_;
};

} // namespace weft
