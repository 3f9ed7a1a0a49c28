#include "net/network.h"

#include "base/error.h"
#include "base/process.h"
#include "host/mpich.h"
#include "net/shared_memory_cells.h"

namespace weft {
namespace {

struct Network {
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm entries = MPI_COMM_NULL; // apart, lest an entry meet another process's MPI_Finalize
  MPI_Comm multiplex = MPI_COMM_NULL;
  std::vector<MPIX_Stream> streams;
  std::vector<Channel *> channels;
  std::atomic<bool> open = false;
};

// Never destroyed: idle OpenMP threads may poll while the program exits.
Network &network = *new Network;

void answer_first_contact(int sender, const ControlPayload &payload) {
  const auto contact = load_as<FirstContact>(payload.data());
  Channel &channel = *network.channels.at(contact.to_channel);
  const ObjectSection section(channel.lock);
  channel.accept_link(sender, contact.from_channel);
}

// Also those that the program has reserved, until the connections have settled. MPICH reports the
// failure that ends the loop to the handler of MPI_COMM_SELF.
void create_all_streams() {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  check_transport(mpich.Comm_get_errhandler(MPI_COMM_SELF, &handler));
  check_transport(mpich.Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  MPIX_Stream stream = MPIX_STREAM_NULL;
  while (mpich.X_Stream_create(MPI_INFO_NULL, &stream) == MPI_SUCCESS)
    network.streams.push_back(stream);
  check_transport(mpich.Comm_set_errhandler(MPI_COMM_SELF, handler));
  check_transport(mpich.Errhandler_free(&handler));
}

void keep_streams(int count) {
  for (; std::ssize(network.streams) > count; network.streams.pop_back())
    check_transport(mpich.X_Stream_free(&network.streams.back()));
}

// MPICH looks a peer's VCI up in the sender's own table, so all processes need the same streams.
void agree_on_streams(int wanted) {
  int fewest =
      std::min(may_split_messages() ? 1 : wanted, static_cast<int>(network.streams.size()));
  check_transport(mpich.Allreduce(MPI_IN_PLACE, &fewest, 1, MPI_INT, MPI_MIN, network.world));
  if (fewest < wanted && settings.vcis && process.rank == 0)
    warn("WEFT_VCIS=%d, but MPICH can use %d here; threads share what there is", wanted, fewest);
  keep_streams(fewest);
}

// In place of the flush that MPI_Init left out. A connection takes a few round trips to set up.
void settle_connections() {
  for (int round = 0; round < 4; ++round) {
    MPI_Request barrier = MPI_REQUEST_NULL;
    check_transport(mpich.Ibarrier(network.world, &barrier));
    for (int done = 0; done == 0; yield_core()) {
      for (const MPIX_Stream stream : network.streams)
        check_transport(mpich.X_Stream_progress(stream));
      check_transport(mpich.Test(&barrier, &done, MPI_STATUS_IGNORE));
    }
  }
}

Traffic local_traffic() {
  Traffic traffic;
  add_control_traffic(traffic);
  for (Channel *channel : network.channels) {
    const ObjectSection section(channel->lock);
    channel->add_traffic(traffic);
  }
  return traffic;
}

} // namespace

void open_network(int reserved_vcis, int tag_limit) {
  if (process.size == 1)
    return;
  check_transport(mpich.Comm_dup(MPI_COMM_WORLD, &network.world));
  check_transport(mpich.Comm_set_errhandler(network.world, MPI_ERRORS_RETURN));
  check_transport(mpich.Comm_dup(network.world, &network.entries));
  open_control(network.world);
  on_control(ControlKind::FirstContact, answer_first_contact);

  create_all_streams();
  settle_connections();
  agree_on_streams(reserved_vcis);
  // Without a reserved VCI, all threads share MPICH's ordinary one.
  std::vector<MPIX_Stream> streams = network.streams;
  if (streams.empty())
    streams.push_back(MPIX_STREAM_NULL);
  const int count = static_cast<int>(streams.size());
  check_transport(mpich.X_Stream_comm_create_multiplex(network.world, count, streams.data(),
                                                       &network.multiplex));
  for (int index = 0; index < count; ++index)
    network.channels.push_back(new Channel(network.multiplex, index, streams[index], tag_limit));
  network.open = true;
}

void drain_network(void (*turn)()) {
  if (process.size == 1)
    return;
  // One balanced count could miss a frame that was sent during it; two equal ones cannot.
  for (Traffic previous{-1};;) {
    Traffic total = local_traffic();
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.Iallreduce(MPI_IN_PLACE, &total, sizeof total / sizeof(std::int64_t),
                                     MPI_INT64_T, MPI_SUM, network.world, &request));
    for (int done = 0; done == 0;) {
      turn();
      check_transport(mpich.Test(&request, &done, MPI_STATUS_IGNORE));
    }
    if (total.sent == total.received && total.unfinished == 0 && total == previous)
      return;
    previous = total;
  }
}

void close_network() {
  if (!network.open.exchange(false))
    return;
  for (Channel *channel : network.channels) {
    // Never released, which keeps out the threads that still poll for a past region.
    channel->lock.lock();
    channel->close();
  }
  check_transport(mpich.Comm_free(&network.multiplex));
  keep_streams(0);
  check_transport(mpich.Comm_free(&network.entries));
  check_transport(mpich.Comm_free(&network.world));
}

std::span<Channel *const> channels() { return network.channels; }

MPI_Comm world_for_entries() { return network.entries; }

bool poll_neglected_channels() {
  if (!network.open.load(std::memory_order_relaxed))
    return false;
  bool worked = poll_control();
  for (Channel *channel : network.channels)
    if (channel->is_neglected())
      if (const ObjectSection section{channel->lock, std::try_to_lock})
        worked |= channel->poll_for_others();
  return worked;
}

} // namespace weft
