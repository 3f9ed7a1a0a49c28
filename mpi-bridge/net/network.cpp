#include "net/network.h"

#include "base/error.h"
#include "base/machine.h"
#include "base/process.h"
#include "host/library_progress.h"
#include "host/mpich.h"
#include "net/backends/backends.h"
#include "net/backends/choice.h"
#include "net/backends/simulated.h"
#include "shm/alarm.h"

namespace weft {
namespace {

using net::check_transport;

static_assert(max_vcis == max_team_size);

// Nothing here is destroyed at exit, when idle OpenMP threads may still poll.
struct Network {
  MPI_Comm world = MPI_COMM_NULL;
  MPI_Comm entries = MPI_COMM_NULL; // apart, lest an entry meet another process's MPI_Finalize
  net::Backend *backend = nullptr;
  net::ControlPlane *control = nullptr;
  std::atomic<bool> is_open = false;
} constinit network;

// Each field is the largest in the job.
struct Wishes {
  int has_other_nodes;
  int kind;
  int negated_kind;
  int channels; // 0 if no process has WEFT_VCIS
  int team_size;
  int cpus;
};

Wishes agree_on_wishes(NetworkKind kind) {
  const int own_kind = static_cast<int>(kind);
  Wishes wishes{
      shm::node_is_whole_job() ? 0 : 1, own_kind,          -own_kind, settings.vcis.value_or(0),
      net::expected_team_size(),        usable_cpu_count()};
  check_transport(mpich.Allreduce(MPI_IN_PLACE, &wishes, sizeof wishes / sizeof(int), MPI_INT,
                                  MPI_MAX, network.world));
  if (wishes.has_other_nodes == 0)
    return wishes;
  if (wishes.kind != -wishes.negated_kind)
    fatal("the processes differ in WEFT_NETWORK or MPIR_CVAR_CH4_NETMOD; give all the same");
  if (settings.vcis && *settings.vcis != wishes.channels)
    warn("WEFT_VCIS=%d, but another process asks for %d VCIs; all use %d", *settings.vcis,
         wishes.channels, wishes.channels);
  return wishes;
}

std::unique_ptr<net::Backend> make_backend(NetworkKind kind, int team_size, int streams) {
  if (kind == NetworkKind::Ucx)
    return net::make_ucx_backend(team_size);
  if (kind == NetworkKind::Ofi)
    return net::make_ofi_backend(network.world);
  if (kind == NetworkKind::Streams)
    return net::make_streams_backend(network.world, streams);
  return net::make_mpi_backend(network.world, net::choose_backend().reason);
}

net::ChannelMap map_channels(NetworkKind kind, const Wishes &wishes) {
  const net::Backend::Limits &limits = network.backend->limits;
  const bool is_asked_for = wishes.channels != 0;
  const int wanted =
      is_asked_for ? wishes.channels : net::default_channel_count(kind, wishes.team_size);
  const int needed = is_asked_for ? wanted : std::min(wanted, wishes.team_size);
  if (limits.channels < needed && process.rank == 0)
    warn("each process has %d of the %d VCIs that %s asks for, and its threads share them: %s",
         limits.channels, needed, is_asked_for ? "WEFT_VCIS" : "its team", limits.reason.c_str());
  return net::ChannelMap::of(std::min(wanted, limits.channels), wishes.team_size, is_asked_for,
                             wishes.cpus);
}

// A libfabric endpoint of verbs;ofi_rxm pins two pools of 1,024 buffers, whose size libfabric reads
// once for the process. The second setting would else follow the first, and messages of the MPI
// library that now leave at once would wait for their receive.
std::vector<std::unique_ptr<TemporaryVariable>> shrink_rxm_buffers() {
  constexpr std::array<std::pair<const char *, const char *>, 2> defaults{
      {{"FI_OFI_RXM_BUFFER_SIZE", "7168"}, {"FI_OFI_RXM_SAR_LIMIT", "131072"}}};
  std::vector<std::unique_ptr<TemporaryVariable>> variables;
  for (const auto &[name, value] : defaults) {
    if (std::getenv(name) != nullptr)
      break;
    variables.push_back(std::make_unique<TemporaryVariable>(name, value));
  }
  return variables;
}

net::MessageCounts local_message_counts() {
  net::MessageCounts counts = channel_message_counts();
  network.control->add_message_counts(counts);
  return counts;
}

} // namespace

NetworkStart::NetworkStart()
    : kind_(net::choose_backend().kind), streams_(kind_ == NetworkKind::Streams) {
  if (kind_ == NetworkKind::Ofi)
    rxm_settings_ = shrink_rxm_buffers();
}

void NetworkStart::open() {
  if (process.size == 1)
    return;
  check_transport(mpich.Comm_dup(MPI_COMM_WORLD, &network.world));
  check_transport(mpich.Comm_set_errhandler(network.world, MPI_ERRORS_RETURN));
  check_transport(mpich.Comm_dup(network.world, &network.entries));
  net::StreamReservation::settle_connections(network.world);
  const Wishes wishes = agree_on_wishes(kind_);
  if (wishes.has_other_nodes != 0) {
    auto backend = make_backend(kind_, wishes.team_size, streams_.count());
    if (settings.network == NetworkKind::Simulated)
      backend = net::simulate_bad_network(std::move(backend), process.rank, settings.network_seed,
                                          settings.network_failure_period);
    network.backend = backend.release();
  }
  network.control = new net::ControlPlane(network.world, network.backend);
  if (network.backend != nullptr) {
    channel_table =
        new net::ChannelTable(*network.backend, *network.control, map_channels(kind_, wishes));
  }
  network.is_open = true;
  host::start_driving_library(network.entries);
  host::flush_after_own_call();
}

void send_control_payload(int to, ControlKind kind, ControlPayload head, ControlPayload body) {
  network.control->send(to, kind, head, body);
  shm::wake_progress_thread();
  if (!has_network())
    shm::wake_progress_thread(to);
}

net::MessageCounts channel_message_counts() {
  net::MessageCounts counts;
  if (has_network())
    channel_table->for_each([&](Channel &channel) {
      const ObjectSection section(channel.lock);
      channel.add_message_counts(counts);
    });
  return counts;
}

void drain_network(void (*turn)()) {
  if (!network.is_open)
    return;
  // One balanced count could miss a frame that was sent during it; two equal ones cannot.
  for (net::MessageCounts previous{-1};;) {
    net::MessageCounts total = local_message_counts();
    MPI_Request request = MPI_REQUEST_NULL;
    check_transport(mpich.Iallreduce(MPI_IN_PLACE, &total, sizeof total / sizeof(std::int64_t),
                                     MPI_INT64_T, MPI_SUM, network.world, &request));
    for (int done = 0; done == 0;) {
      network.control->poll();
      turn();
      check_transport(mpich.Test(&request, &done, MPI_STATUS_IGNORE));
    }
    if (total.sent == total.received && total.unfinished == 0 && total == previous)
      return;
    previous = total;
  }
}

void close_network() {
  host::stop_driving_library();
  if (!network.is_open.exchange(false))
    return;
  if (has_network()) {
    // These locks are never released, which keeps out the threads that still poll for a past
    // region.
    channel_table->for_each([](Channel &channel) { channel.lock.lock(); });
    // A process that still polled would take a closed connection for a failure.
    check_transport(mpich.Barrier(network.world));
    channel_table->for_each([](Channel &channel) { channel.close(); });
  }
  network.control->close();
  delete network.backend;
  check_transport(mpich.Comm_free(&network.entries));
  check_transport(mpich.Comm_free(&network.world));
}

int channel_index_for(std::uint32_t mailbox) {
  if (mailbox >= first_thread_mailbox)
    return channel_table->map().channel_of_thread(static_cast<int>(mailbox - first_thread_mailbox));
  const std::uint32_t block = mailbox / max_team_size;
  return block == 0 ? static_cast<int>(mailbox) % channel_table->map().count
                    : channel_table->map().channel_of(static_cast<int>(mailbox % max_team_size),
                                                      block - 1);
}

Channel *channel_for(std::uint32_t mailbox) {
  return has_network() ? &channel_table->at(channel_index_for(mailbox)) : nullptr;
}

int channel_count() {
  return has_network() ? std::max(channel_table->map().usual, channel_table->extent()) : 0;
}

bool network_has_rdma() { return has_network() && network.backend->limits.has_rdma; }

bool network_has_attachments() { return network.backend->limits.attachment != 0; }

MPI_Comm world_for_entries() { return network.entries; }

bool poll_neglected_channels() {
  return network.is_open.load(std::memory_order_relaxed) && has_network() &&
         channel_table->poll_neglected();
}

int network_descriptor() { return has_network() ? channel_table->descriptor() : -1; }

bool arm_neglected_channels() {
  if (!network.is_open.load())
    return false;
  if (has_network())
    return channel_table->arm_neglected();
  // On one node the sender wakes this thread. So no waiter has to enter MPICH to look.
  network.control->poll();
  return network.control->needs_poll();
}

} // namespace weft
