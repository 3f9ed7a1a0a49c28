// Standard, synchronous and ready sends, and receives. A ready send is a standard one.

#include "api/entry.h"
#include "api/message_arguments.h"

namespace weft::api {
namespace {

WEFT_INLINE void send_blocking(Comm &comm, const Outgoing &message, SendMode mode) {
  if (message.is_null()) [[unlikely]]
    return;
  // Copies, so that the short way has its arguments in registers.
  if (mode != SendMode::Standard || !try_send_in_slot(message.route, message.buffer))
    send(comm.owner, Route(message.route), Buffer(message.buffer), mode);
}

WEFT_INLINE void send_nonblocking(Comm &comm, const Outgoing &message, SendMode mode,
                                  MPI_Request *result) {
  Endpoint &owner = comm.owner;
  MPI_Request &handle = required(result, "request");
  const ObjectSection section(owner.lock);
  const MPI_Request finished = owner.requests.finished_send(owner);
  if (mode != SendMode::Standard || message.is_null() ||
      !try_send_in_slot(message.route, message.buffer)) {
    make_request(owner, comm.handle, &handle, [&](UserRequest &request) WEFT_INLINE_LAMBDA {
      start_sending(request, Route(message.route), Buffer(message.buffer), mode, true);
    });
    UserRequest &request = *RequestPool::find(handle);
    if (!request.is_complete())
      return;
    owner.requests.give_back(request);
  }
  handle = finished;
}

// MPI_Start finds what to do in the request's `route`, `buffer` and `mode`.
void make_persistent(Comm &comm, Request::Kind kind, const Route &route, const Buffer &buffer,
                     SendMode mode, MPI_Request *result) {
  make_request(comm.owner, comm.handle, result, [&](UserRequest &request) {
    request.kind = kind;
    request.route = route;
    request.buffer = buffer;
    request.mode = mode;
    request.persistent_hold = DatatypeHold(*buffer.type);
    request.persistent = true;
    request.active = false;
  });
}

void send_persistent(Comm &comm, const Outgoing &message, SendMode mode, MPI_Request *result) {
  make_persistent(comm, Request::Kind::Send, message.route, message.buffer, mode, result);
}

} // namespace

void Send(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm) {
  send_blocking(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Standard);
}

void Ssend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm) {
  send_blocking(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Synchronous);
}

void Rsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm) {
  Send(buf, count, datatype, dest, tag, comm);
}

void Isend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm,
           MPI_Request *request) {
  send_nonblocking(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Standard, request);
}

void Issend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm,
            MPI_Request *request) {
  send_nonblocking(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Synchronous, request);
}

void Irsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm,
            MPI_Request *request) {
  Isend(buf, count, datatype, dest, tag, comm, request);
}

void Send_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
               Comm &comm, MPI_Request *request) {
  send_persistent(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Standard, request);
}

void Ssend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                Comm &comm, MPI_Request *request) {
  send_persistent(comm, {buf, count, datatype, dest, tag, comm}, SendMode::Synchronous, request);
}

void Rsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                Comm &comm, MPI_Request *request) {
  Send_init(buf, count, datatype, dest, tag, comm, request);
}

void Recv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, Comm &comm,
          MPI_Status *status) {
  const Incoming message(buf, count, datatype, source, tag, comm);
  check_status(status);
  if (message.is_null()) [[unlikely]]
    set_null_status(status);
  else
    receive_blocking(comm, message, status);
}

void Irecv(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, Comm &comm,
           MPI_Request *request) {
  const Incoming message(buf, count, datatype, source, tag, comm);
  make_request(comm.owner, comm.handle, request,
               [&](UserRequest &made) { start_receiving(made, message.pattern, message.buffer); });
}

void Recv_init(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, Comm &comm,
               MPI_Request *request) {
  const Incoming message(buf, count, datatype, source, tag, comm);
  make_persistent(comm, Request::Kind::Receive, {{}, message.pattern}, message.buffer, {}, request);
}

} // namespace weft::api
