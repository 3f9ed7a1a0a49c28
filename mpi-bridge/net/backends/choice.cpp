#include "net/backends/choice.h"

#include "base/machine.h"
#include "host/library.h"
#include "host/mpich.h"
#include "net/backends/launcher.h"

#include <algorithm>
#include <cstdlib>
#include <strings.h>

namespace weft::net {
namespace {

// MPICH's memory grows with the square of its VCIs.
constexpr int usual_stream_limit = 8;

} // namespace

// Unless it is told otherwise, MPICH takes the first of the network modules that it lists.
bool mpich_runs_on_ucx() {
  for (const char *name : {"MPIR_CVAR_CH4_NETMOD", "MPIR_PARAM_CH4_NETMOD", "MPICH_CH4_NETMOD"})
    if (const char *module = std::getenv(name); module != nullptr && *module != '\0')
      return strcasecmp(module, "ucx") == 0;
  return host::library().device.starts_with("ch4:ucx");
}

NetworkKind chosen_backend() {
  const bool has_streams = mpich.X_Stream_comm_create_multiplex && mpich.X_Request_is_complete;
  if (settings.network == NetworkKind::Streams && !has_streams)
    return NetworkKind::Mpi;
  if (settings.network != NetworkKind::Automatic && settings.network != NetworkKind::Simulated)
    return settings.network;
#ifdef WEFT_HAS_UCX
  if (mpich_runs_on_ucx())
    return NetworkKind::Ucx;
#endif
  return has_streams ? NetworkKind::Streams : NetworkKind::Mpi;
}

int default_channel_count(NetworkKind backend, int team_size) {
  if (backend == NetworkKind::Streams)
    return std::clamp(team_size, 1, usual_stream_limit);
  return backend == NetworkKind::Ucx ? max_vcis : 1;
}

int expected_team_size() {
  const int asked = number_in_environment("OMP_NUM_THREADS");
  return asked > 0 ? asked : usable_cpu_count();
}

} // namespace weft::net
