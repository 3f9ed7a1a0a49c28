// The back ends. Making one is collective over `world`, a private MPI_COMM_WORLD that returns
// errors.
#pragma once

#include "host/mpich_settings.h"
#include "net/transport.h"

#include <mpi.h>

namespace weft::net {

// A UCX worker for each channel.
std::unique_ptr<Backend> make_ucx_backend(int usual_team_size);
// A libfabric endpoint for each channel. Unless WEFT_NETWORK insists, make_mpi_backend() stands in
// where libfabric cannot be used.
std::unique_ptr<Backend> make_ofi_backend(MPI_Comm world);
// One of MPICH's reserved VCIs for each channel, up to `wanted`. If there are none,
// make_mpi_backend() stands in.
std::unique_ptr<Backend> make_streams_backend(MPI_Comm world, int wanted);
// MPICH's ordinary channel, through calls that any MPI has. `reason` says why it is the only one.
std::unique_ptr<Backend> make_mpi_backend(MPI_Comm world, std::string reason);

// To span the start of an MPI library that will carry none of the program's messages. Its UCX then
// takes less shared memory.
std::unique_ptr<TemporaryVariable> shrink_idle_library();

// Ends the job if a call that carries Weft's own messages has failed.
void check_transport(int code);

} // namespace weft::net
