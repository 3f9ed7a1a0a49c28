// MPICH's streams, and the one call of its fault tolerance that works in its default device.

#include "api/comm_arguments.h"
#include "api/request_completion.h"
#include "derive/duplicate.h"

namespace weft::api {
namespace {

Streams &streams_of(const Comm &comm) {
  if (comm.streams == nullptr)
    fail(MPI_ERR_COMM, "the communicator is not from MPIX_Stream_comm_create_multiplex");
  return *comm.streams;
}

Comm &between_streams(Comm &comm, int source_index, int destination_index) {
  return streams_of(comm).between(comm, source_index, destination_index);
}

} // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): the library's signature
void X_Stream_comm_create_multiplex(Comm &comm, int count, host::Stream array_of_streams[],
                                    MPI_Comm *newcomm) {
  MPI_Comm &result = comm_result(newcomm);
  require_intracomm(comm);
  const std::span<const host::Stream> given = array_of(array_of_streams, count, "array_of_streams");
  std::vector<host::Stream> own(given.begin(), given.end());
  if (own.empty())
    own.push_back(host::no_stream);
  result = handle_for(stream_duplicate(comm, std::move(own)));
}

void X_Stream_comm_create(Comm &comm, host::Stream stream, MPI_Comm *newcomm) {
  X_Stream_comm_create_multiplex(comm, 1, &stream, newcomm);
}

void X_Comm_get_stream(Comm &comm, int idx, host::Stream *stream) {
  const bool has_it = comm.streams != nullptr && idx >= 0 && idx < std::ssize(comm.streams->own);
  required(stream, "stream") = has_it ? comm.streams->own[idx] : host::no_stream;
}

void X_Stream_send(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                   Comm &comm, int source_stream_index, int dest_stream_index) {
  Send(buf, count, datatype, dest, tag,
       between_streams(comm, source_stream_index, dest_stream_index));
}

void X_Stream_isend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                    Comm &comm, int source_stream_index, int dest_stream_index,
                    MPI_Request *request) {
  Isend(buf, count, datatype, dest, tag,
        between_streams(comm, source_stream_index, dest_stream_index), request);
}

void X_Stream_recv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                   Comm &comm, int source_stream_index, int dest_stream_index, MPI_Status *status) {
  Recv(buf, count, datatype, source, tag,
       between_streams(comm, source_stream_index, dest_stream_index), status);
}

void X_Stream_irecv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag,
                    Comm &comm, int source_stream_index, int dest_stream_index,
                    MPI_Request *request) {
  Irecv(buf, count, datatype, source, tag,
        between_streams(comm, source_stream_index, dest_stream_index), request);
}

// MPIX_Request_is_complete drives nothing, so a loop around it counts on this call.
int X_Stream_progress(host::Stream /*stream*/) {
  test_once(current_endpoint(), [] { return false; });
  return pass_to_host;
}

// A rank that fails ends the job.
void X_Comm_get_failed(Comm & /*comm*/, MPI_Group *failedgrp) {
  required(failedgrp, "failedgrp") = MPI_GROUP_EMPTY;
}

} // namespace weft::api
