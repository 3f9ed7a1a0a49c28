// Standard, synchronous and ready sends, and receives. A ready send is a standard one.

#include "api/entry.h"
#include "api/message_arguments.h"

namespace weft::api {
namespace {

[[gnu::noinline]] void send_and_wait(Endpoint &own, const Route &plain, const Buffer &buffer,
                                     SendMode mode) {
  std::optional<Request> pending;
  send_in_order(own, plain, [&](const Route &route) {
    if (!try_send_eagerly(route, buffer, mode))
      start_pending_send(pending.emplace(own), route, buffer, mode, false);
  });
  if (pending)
    wait(*pending);
}

[[gnu::noinline]] void send_with_request(Endpoint &own, int scope, const Route &plain,
                                         const Buffer &buffer, SendMode mode, MPI_Request &handle) {
  send_in_order(own, plain, [&](const Route &route) {
    const MPI_Request finished = own.requests.finished_send(own);
    if (!try_send_eagerly(route, buffer, mode)) {
      request_in_section(own, scope, &handle, [&](UserRequest &request) {
        start_pending_send(request, route, buffer, mode, true);
      });
      UserRequest &request = *RequestPool::find(handle);
      if (!request.is_complete())
        return;
      own.requests.give_back(request);
    }
    handle = finished;
  });
}

WEFT_INLINE void send_blocking(Comm &comm, const Outgoing &message, SendMode mode) {
  if (message.is_null()) [[unlikely]]
    return;
  Endpoint &own = comm.owner.own_endpoint();
  if (mode != SendMode::Standard || !try_send_short(own, message))
    send_and_wait(own, Route(message.route), Buffer(message.buffer), mode);
}

WEFT_INLINE void send_nonblocking(Comm &comm, const Outgoing &message, SendMode mode,
                                  MPI_Request *result) {
  MPI_Request &handle = required(result, "request");
  Endpoint &own = comm.owner.own_endpoint();
  {
    const ObjectSection section(own.lock);
    const MPI_Request finished = own.requests.finished_send(own);
    if (message.is_null() ||
        (mode == SendMode::Standard && try_send_short(own, message.route, message.buffer))) {
      handle = finished;
      return;
    }
  }
  send_with_request(own, comm.handle, Route(message.route), Buffer(message.buffer), mode, handle);
}

// MPI_Start finds what to do in the request's `route`, `buffer` and `mode`.
void make_persistent(Comm &comm, Request::Kind kind, const Route &route, const Buffer &buffer,
                     SendMode mode, MPI_Request *result) {
  make_request(comm.owner.main, comm.handle, result, [&](UserRequest &request) {
    request.kind = kind;
    request.route = route;
    request.buffer = buffer;
    request.mode = mode;
    request.persistent_hold = DatatypeHold(*buffer.type);
    request.comm = comm.weak_from_this();
    request.persistent = true;
    request.active = false;
  });
}

void send_persistent(Comm &comm, const Outgoing &message, SendMode mode, MPI_Request *result) {
  make_persistent(comm, Request::Kind::Send, message.route, message.buffer, mode, result);
}

} // namespace

void receive_at_matcher(Comm &comm, const Incoming message, MPI_Status *status) {
  const auto &[buffer, pattern] = message;
  std::optional<Request> pending;
  at_matcher(comm, pattern, [&](Endpoint &endpoint) {
    if (endpoint.thread == 0 || !is_from_this_node(comm, pattern.source) ||
        !try_receive_from_ring(endpoint, pattern, buffer, status, true))
      start_receive(pending.emplace(endpoint), pattern, buffer, true);
  });
  if (pending)
    await_message(*pending, status);
}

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
  if (message.is_null()) [[unlikely]]
    return make_request(comm.owner.own_endpoint(), comm.handle, request,
                        [](UserRequest &made) { complete_as_null(made, Request::Kind::Receive); });
  at_matcher(comm, message.pattern, [&](Endpoint &endpoint) WEFT_INLINE_LAMBDA {
    request_in_section(endpoint, comm.handle, request, [&](UserRequest &made) WEFT_INLINE_LAMBDA {
      made.buffer = message.buffer;
      match_receive(made, message.pattern);
    });
  });
}

void Recv_init(void *buf, MPI_Count count, MPI_Datatype datatype, int source, int tag, Comm &comm,
               MPI_Request *request) {
  const Incoming message(buf, count, datatype, source, tag, comm);
  make_persistent(comm, Request::Kind::Receive, {{}, message.pattern}, message.buffer, {}, request);
}

} // namespace weft::api
