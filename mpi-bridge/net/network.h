// This process's way to other nodes, from MPI_Init to MPI_Finalize.
#pragma once

#include "net/backends/stream_reservation.h"
#include "net/channel_table.h"

namespace weft {

// Made before MPICH starts, once the settings are known. Both steps are collective.
class NetworkStart {
public:
  NetworkStart();
  // After MPICH has started, and the process has found its neighbours.
  void open();

private:
  std::unique_ptr<TemporaryVariable> monitor_ = keep_memory_hooks_apart();
  NetworkKind kind_;
  std::vector<std::unique_ptr<TemporaryVariable>> rxm_settings_;
  net::StreamReservation streams_;
};

// Of this process's channels. Any thread.
net::MessageCounts channel_message_counts();

// Collective. Calls `turn` until no process has anything left to say.
void drain_network(void (*turn)());
// Collective. After drain_network, once the progress thread has stopped.
void close_network();

// Null in a job on one node. Set by MPI_Init, and never destroyed.
inline constinit net::ChannelTable *channel_table = nullptr;

WEFT_INLINE bool has_network() { return channel_table != nullptr; }

// The number of the channel that the endpoint with this mailbox polls, in any process.
int channel_index_for(std::uint32_t mailbox);
// That channel in this process, or null without a network.
Channel *channel_for(std::uint32_t mailbox);
// How many channels the usual team fills, or more if higher ones are in use. 0 without a network.
int channel_count();

// Whether puts and gets can do without their target's processor.
bool network_has_rdma();
// Whether a message of up to longest_attachment can follow a frame.
bool network_has_attachments();

// A private duplicate of MPI_COMM_WORLD for agreeing on layouts.
MPI_Comm world_for_entries();

// Polls each channel that has an event, or that no rank has polled lately. Any thread.
bool poll_neglected_channels();

// What the progress thread sleeps on, or -1 if there are no events.
int network_descriptor();
// For the progress thread, before it sleeps: arms the channels that no thread attends to. True if
// something is unfinished that no event will announce, so that it must look again by the clock.
bool arm_neglected_channels();

} // namespace weft
