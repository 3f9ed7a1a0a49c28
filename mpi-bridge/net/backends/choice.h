// Which back end a job uses, and how many channels it asks that one for.
#pragma once

#include "base/settings.h"

namespace weft::net {

inline constexpr const char *libfabric_name = "libfabric.so.1";

// It needs no running MPICH.
bool mpich_runs_on_ucx();

struct BackendChoice {
  NetworkKind kind;
  const char *reason;
};

// WEFT_NETWORK, or else UCX or libfabric where the MPI library runs on that too, else its streams,
// and the ordinary channel of an MPI that has none. For `simulated`, the back end under the
// simulation. It needs no running MPICH.
BackendChoice choose_backend();

// Without WEFT_VCIS: what suits that back end and teams of this size.
int default_channel_count(NetworkKind backend, int team_size);

// The largest team that OMP_NUM_THREADS, or else the process's share of the machine, suggests.
int expected_team_size();

} // namespace weft::net
