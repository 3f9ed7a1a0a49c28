#include "net/backends/choice.h"

#include "base/machine.h"
#include "host/launcher.h"
#include "host/library.h"
#include "host/mpich.h"

#include <algorithm>
#include <cstdlib>
#include <dlfcn.h>
#include <strings.h>

namespace weft::net {
namespace {

// MPICH's memory grows with the square of its VCIs.
constexpr int usual_stream_limit = 8;

BackendChoice streams_if_they_work(const char *reason) {
  if (!mpich.X_Stream_comm_create_multiplex || !mpich.X_Request_is_complete)
    return {NetworkKind::Mpi, "the MPI library in use has no streams"};
  // In MPICH 5.0, MPIX_Stream_comm_create_multiplex fails this check of MPIR_Localcopy.
  if (host::library_holds_text("((sendtype) & 0xffff0000) != 0x4c000000"))
    return {NetworkKind::Mpi, "this MPICH keeps its assertions, and its streams fail one of them"};
  return {NetworkKind::Streams, reason};
}

// For a library that does not run on UCX. Intel MPI loads libfabric only in MPI_Init.
bool mpich_runs_on_ofi() {
  return host::library().name == "Intel MPI" ||
         dlopen(libfabric_name, RTLD_LAZY | RTLD_NOLOAD) != nullptr;
}

} // namespace

// Unless it is told otherwise, MPICH takes the first of the network modules that it lists.
bool mpich_runs_on_ucx() {
  for (const char *name : {"MPIR_CVAR_CH4_NETMOD", "MPIR_PARAM_CH4_NETMOD", "MPICH_CH4_NETMOD"})
    if (const char *module = std::getenv(name); module != nullptr && *module != '\0')
      return strcasecmp(module, "ucx") == 0;
  return host::library().device.starts_with("ch4:ucx");
}

BackendChoice choose_backend() {
  if (settings.network == NetworkKind::Mpi)
    return {NetworkKind::Mpi, "WEFT_NETWORK=mpi has one channel"};
  if (settings.network == NetworkKind::Ucx || settings.network == NetworkKind::Ofi)
    return {settings.network, "WEFT_NETWORK asks for it"};
  if (settings.network == NetworkKind::Streams)
    return streams_if_they_work("WEFT_NETWORK asks for it");
  if (!mpich_runs_on_ucx() && !mpich_runs_on_ofi())
    return streams_if_they_work("the MPI library runs on neither UCX nor libfabric");
  if (!mpich_runs_on_ucx())
#ifdef WEFT_HAS_OFI
    return {NetworkKind::Ofi, "the MPI library runs on libfabric"};
#else
    return streams_if_they_work("Weft was built without libfabric's headers");
#endif
#ifdef WEFT_HAS_UCX
  return {NetworkKind::Ucx, "the MPI library runs on UCX"};
#else
  return streams_if_they_work("Weft was built without UCX's headers");
#endif
}

int default_channel_count(NetworkKind backend, int team_size) {
  if (backend == NetworkKind::Streams)
    return std::clamp(team_size, 1, usual_stream_limit);
  return backend == NetworkKind::Mpi ? 1 : max_vcis;
}

int expected_team_size() {
  const int asked = host::number_in_environment("OMP_NUM_THREADS");
  return asked > 0 ? asked : usable_cpu_count();
}

} // namespace weft::net
