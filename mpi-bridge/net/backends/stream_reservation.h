// Asking MPICH for VCIs, which must be done before it starts. The workarounds for MPICH's faults at
// that point are all here; test/net/mpich-faults.c shows when each can go.
#pragma once

#include "host/mpich_settings.h"
#include "host/newer_mpi.h"

#include <vector>

namespace weft::net {

// MPI_Init fails from about 32 VCIs on, at the limit on System V segments.
inline constexpr int stream_limit = 24;

// As many as MPICH has left, up to `most`.
std::vector<MPIX_Stream> create_streams(int most);

// Spans MPICH's initialization. The program may reserve VCIs too, for streams of its own.
class StreamReservation {
public:
  // Collective if Weft `wants_streams`.
  explicit StreamReservation(bool wants_streams);
  ~StreamReservation();
  StreamReservation(const StreamReservation &) = delete;
  StreamReservation &operator=(const StreamReservation &) = delete;

  // Collective, once MPICH has started.
  static void settle_connections(MPI_Comm world);

  int count() const { return count_; }
  // Why there may be fewer VCIs than were wanted.
  static const char *why_limited();

private:
  int count_;
  TemporaryVariable variable_;
};

} // namespace weft::net
