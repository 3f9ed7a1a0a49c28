#include "net/backends/stream_reservation.h"

#include "base/backoff.h"
#include "base/error.h"
#include "host/launcher.h"
#include "host/mpich.h"
#include "net/backends/backends.h"
#include "net/backends/choice.h"

#include <algorithm>
#include <climits>
#include <dlfcn.h>
#include <sys/statvfs.h>

namespace weft::net {
namespace {

constexpr const char *reserve_variable = "MPIR_CVAR_CH4_RESERVE_VCIS";
// What every process can assume without asking the others.
constexpr int unagreed_stream_count = 4;

constinit const char *stream_limit_reason = "MPICH has no more VCIs";
// It holds for one thread only, since a library may be using UCX on another.
WEFT_THREAD_LOCAL bool skips_ucx_flush = false;

// MPICH 5.0 takes 1 MiB × processes × (VCIs + 1)² of /dev/shm on a node. It computes that in an
// int, and dies of SIGBUS if there is less.
int streams_that_fit() {
  const std::uint64_t processes = host::launched_processes_on_node();
  struct statvfs shared{};
  if (processes < 2 || statvfs("/dev/shm", &shared) != 0)
    return stream_limit;
  const auto room = std::min<std::uint64_t>(shared.f_bavail * shared.f_frsize / 2, INT_MAX / 2);
  int count = 0;
  while (count < stream_limit && (processes * (count + 2) * (count + 2) << 20) <= room)
    ++count;
  return count;
}

// Not if the program, or a library before Weft in its search order, links UCX itself.
bool can_skip_ucx_flush() {
  Dl_info found{};
  Dl_info own{};
  dladdr(dlsym(RTLD_DEFAULT, "ucp_worker_flush_nb"), &found);
  dladdr(static_cast<const void *>(&stream_limit_reason), &own);
  return found.dli_fbase == own.dli_fbase;
}

// What the job's first few processes pass. Collective. Empty unless the launcher is MPICH's own.
std::vector<std::pair<int, int>> gather_through_launcher(std::pair<int, int> values) {
  // Each of these processes costs every process a question to the launcher.
  constexpr int processes_asked = 16;
  const std::optional store = host::LauncherStore::open();
  if (!store)
    return {};
  store->publish("weft-vcis", format("%d,%d", values.first, values.second));
  store->barrier();
  const auto values_of = [&](int process) {
    const std::optional text = store->look_up("weft-vcis", process);
    if (!text)
      fatal("process %d is not linked with Weft, or has another WEFT_NETWORK; all processes of a "
            "job must agree in both",
            process);
    char *comma = nullptr;
    const auto first = static_cast<int>(std::strtol(text->c_str(), &comma, 10));
    return std::pair(first, static_cast<int>(std::strtol(comma + 1, nullptr, 10)));
  };
  // Each process looks up the next one, so that none can be missing unnoticed.
  values_of((store->rank + 1) % store->size);
  std::vector<std::pair<int, int>> all(std::min(store->size, processes_asked));
  for (int process = 0; process < std::ssize(all); ++process)
    all[process] = values_of(process);
  return all;
}

// MPICH 5.0 fails or hangs in MPI_Init unless all processes reserve the same number.
int agree_on_stream_count() {
  if (host::is_launched_on_one_node())
    return 0;
  const bool would_hang = mpich_runs_on_ucx() && !can_skip_ucx_flush();
  int wanted =
      settings.vcis.value_or(default_channel_count(NetworkKind::Streams, expected_team_size()));
  int fitting = would_hang ? 0 : streams_that_fit();
  if (const auto proposals = gather_through_launcher({wanted, fitting}); !proposals.empty()) {
    for (const auto &[their_wish, their_room] : proposals) {
      wanted = std::max(wanted, their_wish);
      fitting = std::min(fitting, their_room);
    }
  } else {
    wanted = settings.vcis.value_or(unagreed_stream_count);
    fitting = would_hang ? 0 : stream_limit;
    if (!settings.vcis)
      stream_limit_reason = "under this launcher the processes cannot agree on more before "
                            "MPI_Init, so give them all the same WEFT_VCIS";
  }
  if (would_hang)
    stream_limit_reason = "UCX is linked before Weft, and MPICH's VCIs could then hang MPI_Init";
  else if (fitting < std::min(wanted, stream_limit))
    stream_limit_reason = "more of MPICH's VCIs would not fit into /dev/shm";
  return std::min(wanted, fitting);
}

} // namespace

// MPICH reports the failure that ends the loop to the handler of MPI_COMM_SELF.
std::vector<MPIX_Stream> create_streams(int most) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  check_transport(mpich.Comm_get_errhandler(MPI_COMM_SELF, &handler));
  check_transport(mpich.Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN));
  std::vector<MPIX_Stream> streams;
  MPIX_Stream stream = MPIX_STREAM_NULL;
  while (std::ssize(streams) < most && mpich.X_Stream_create(MPI_INFO_NULL, &stream) == MPI_SUCCESS)
    streams.push_back(stream);
  check_transport(mpich.Comm_set_errhandler(MPI_COMM_SELF, handler));
  check_transport(mpich.Errhandler_free(&handler));
  return streams;
}

StreamReservation::StreamReservation(bool wants_streams)
    : count_(wants_streams ? agree_on_stream_count() : 0),
      variable_(reserve_variable,
                std::to_string(host::number_in_environment(reserve_variable) + count_)) {
  skips_ucx_flush = host::number_in_environment(reserve_variable) != 0 && mpich.X_Stream_create;
}

// In place of the flush that was left out. A connection takes a few round trips to set up.
void StreamReservation::settle_connections(MPI_Comm world) {
  if (!std::exchange(skips_ucx_flush, false))
    return;
  std::vector<MPIX_Stream> streams = create_streams(INT_MAX);
  for (int round = 0; round < 4; ++round) {
    MPI_Request barrier = MPI_REQUEST_NULL;
    check_transport(mpich.Ibarrier(world, &barrier));
    Backoff backoff;
    for (int done = 0; done == 0; backoff.pause()) {
      for (const MPIX_Stream stream : streams)
        check_transport(mpich.X_Stream_progress(stream));
      check_transport(mpich.Test(&barrier, &done, MPI_STATUS_IGNORE));
    }
  }
  for (MPIX_Stream &stream : streams)
    check_transport(mpich.X_Stream_free(&stream));
}

StreamReservation::~StreamReservation() { skips_ucx_flush = false; }

const char *StreamReservation::why_limited() { return stream_limit_reason; }

} // namespace weft::net

// MPICH 5.0's MPI_Init flushes each reserved VCI's UCX worker, but makes progress on the first
// alone. Over TCP, where a flush needs progress, it never returns. So Weft stands between MPICH and
// UCX, and leaves that flush out. Null is UCX's answer for one that is complete at once.
extern "C" [[gnu::visibility("default")]] void *
weft_ucp_worker_flush_nb(void *, unsigned, void *) asm("ucp_worker_flush_nb");

void *weft_ucp_worker_flush_nb(void *worker, unsigned flags, void *callback) {
  static const auto in_ucx = reinterpret_cast<decltype(&weft_ucp_worker_flush_nb)>(
      dlsym(RTLD_NEXT, "ucp_worker_flush_nb"));
  return weft::net::skips_ucx_flush ? nullptr : in_ucx(worker, flags, callback);
}
