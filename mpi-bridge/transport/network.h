// The process's VCIs, from their reservation before MPI_Init to their release before MPI_Finalize.
#pragma once

#include "base/mpich_settings.h"
#include "transport/channel.h"

#include <span>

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

// Collective over all processes. Does nothing in a job of one.
void open_network(int reserved_vcis, int tag_limit);
// Collective. Calls `turn` until no process has anything left to say.
void drain_network(void (*turn)());
// After drain_network, when no other thread polls.
void close_network();

// Empty in a job of one process. The same number in every process.
std::span<Channel *const> channels();
// A private duplicate of MPI_COMM_WORLD for agreeing on layouts.
MPI_Comm world_for_entries();

// Polls the control communicator and each VCI that no thread has polled lately. Any thread.
bool poll_neglected_channels();

} // namespace weft
