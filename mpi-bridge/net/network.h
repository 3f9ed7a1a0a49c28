// The process's VCIs, from the end of MPI_Init to their release in MPI_Finalize.
#pragma once

#include "net/channel.h"

#include <span>

namespace weft {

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

// What the progress thread sleeps on, or -1 if the back end has no events.
inline int network_descriptor() { return -1; }
// For the progress thread, before it sleeps: arms the channels that no thread attends to. True if
// something is unfinished that no event will announce, so that it must look again by the clock.
inline bool arm_neglected_channels() { return !channels().empty(); }

} // namespace weft
