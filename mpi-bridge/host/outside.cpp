// Blocking calls outside regions poll for a moment before they wait in MPICH.
//
// MPICH yields the core on each turn of a wait. Sparing a short wait those system calls more than
// pays for the locks that MPICH takes at Weft's thread level.

#include "base/backoff.h"
#include "base/process.h"
#include "forwarding.h"
#include "host/handles.h"

namespace weft::host {
namespace {

// Leaves every mistake for MPICH's wait to report.
void poll_briefly(int count, const MPI_Request *requests) {
  if (requests == nullptr || !mpich.X_Request_is_complete || process.stage != Stage::Running)
    return;
  for (int index = 0; index < count; ++index) {
    if (!is_host_handle(requests[index], MPI_REQUEST_NULL))
      continue;
    const auto is_complete = [&] { return mpich.X_Request_is_complete(requests[index]) != 0; };
    const auto completes = [&] {
      mpich.X_Stream_progress(MPIX_STREAM_NULL);
      return is_complete();
    };
    if (!is_complete() && !spin_briefly(completes) && !spin_briefly(completes)) {
      yield_core(); // which finds out whether polling keeps others from the core
      return;
    }
  }
}

} // namespace

int forward::Recv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
                  MPI_Status *status) {
  const Communication<false> communication;
  if (status == nullptr || process.stage != Stage::Running)
    return mpich.Recv.bare(buf, count, datatype, source, tag, comm, status);
  MPI_Request request = MPI_REQUEST_NULL;
  const int code = mpich.Irecv.bare(buf, count, datatype, source, tag, comm, &request);
  return code != MPI_SUCCESS || request == MPI_REQUEST_NULL ? code : Wait(&request, status);
}

int forward::Wait(MPI_Request *request, MPI_Status *status) {
  const RequestRelease release(1, request);
  poll_briefly(1, request);
  return mpich.Wait.bare(request, status);
}

int forward::Waitall(int count, MPI_Request *requests, MPI_Status *statuses) {
  const RequestRelease release(count, requests);
  poll_briefly(count, requests);
  return mpich.Waitall.bare(count, requests, statuses);
}

} // namespace weft::host
