// The checked arguments of point-to-point calls, and the start of a send or receive from them.
#pragma once

#include "comm/comm.h"
#include "p2p/flow_sections.h"
#include "p2p/receive.h"

namespace weft::api {

// Members are initialized in order, so the errors come in the order of the arguments.
struct Outgoing {
  WEFT_INLINE Outgoing(const void *address, MPI_Count count, MPI_Datatype type, int destination,
                       int tag, const Comm &comm, Subcontext subcontext = Subcontext::PointToPoint)
      : buffer(Buffer::checked(address, count, type)),
        route(route_to(destination, tag, comm, subcontext)) {}

  bool is_null() const { return route.rank == MPI_PROC_NULL; }

  Buffer buffer;
  Route route;

private:
  WEFT_INLINE static Route route_to(int destination, int tag, const Comm &comm,
                                    Subcontext subcontext) {
    check_tag(tag);
    if (destination == MPI_PROC_NULL) [[unlikely]]
      return {{}, {}, false, MPI_PROC_NULL};
    comm.check_peer(destination, "destination");
    return comm.route(destination, tag, subcontext);
  }
};

WEFT_INLINE Envelope checked_pattern(int source, int tag, const Comm &comm) {
  if (source != MPI_ANY_SOURCE && source != MPI_PROC_NULL)
    comm.check_peer(source, "source");
  if (tag != MPI_ANY_TAG)
    check_tag(tag);
  return comm.pattern(source, tag);
}

struct Incoming {
  WEFT_INLINE Incoming(void *address, MPI_Count count, MPI_Datatype type, int source, int tag,
                       const Comm &comm)
      : buffer(Buffer::checked(address, count, type)), pattern(checked_pattern(source, tag, comm)) {
  }

  bool is_null() const { return pattern.source == MPI_PROC_NULL; }

  Buffer buffer;
  Envelope pattern;
};

WEFT_INLINE void check_status(const MPI_Status *status) {
  if (status == nullptr) [[unlikely]]
    fail(MPI_ERR_ARG, "status is a null pointer; pass MPI_STATUS_IGNORE to ignore it");
}

WEFT_INLINE void set_null_status(MPI_Status *status) {
  set_status(status, MPI_PROC_NULL, MPI_ANY_TAG, 0);
}

// Makes it a finished request with MPI_PROC_NULL.
inline void complete_as_null(Request &request, Request::Kind kind) {
  request.kind = kind;
  request.envelope = {0, MPI_PROC_NULL, MPI_ANY_TAG};
  request.size = 0;
  request.error = MPI_SUCCESS;
  request.cancelled = false;
}

WEFT_INLINE AddressBook senders_of(const Comm &comm) {
  return [&comm](int source) { return comm.peers[source]; };
}

template <class Use> WEFT_INLINE auto at_matcher(Comm &comm, const Envelope &pattern, Use use) {
  return at_matcher(comm.owner, pattern, [&] { return senders_of(comm); }, use);
}

// These two move the request to the endpoint that it belongs to.
WEFT_INLINE void start_sending(Request &request, const Route &route, const Buffer &buffer,
                               SendMode mode, bool may_gather) {
  if (route.rank == MPI_PROC_NULL) [[unlikely]]
    return complete_as_null(request, Request::Kind::Send);
  Endpoint &own = request.owner->messenger.own_endpoint();
  request.owner.set(own);
  send_in_order(own, route,
                [&](const Route &next) { start_send(request, next, buffer, mode, may_gather); });
}

template <class Senders>
WEFT_INLINE void start_receiving(Request &request, const Envelope &pattern, const Buffer &buffer,
                                 Senders senders, bool is_awaited = false) {
  if (pattern.source == MPI_PROC_NULL) [[unlikely]]
    return complete_as_null(request, Request::Kind::Receive);
  at_matcher(request.owner->messenger, pattern, senders, [&](Endpoint &endpoint) {
    request.owner.set(endpoint);
    request.buffer = buffer;
    match_receive(request, pattern, is_awaited);
  });
}

WEFT_INLINE bool is_from_this_node(const Comm &comm, int source) {
  if (comm.owner.main.channel.load(std::memory_order_relaxed) == nullptr)
    return true;
  if (source == MPI_ANY_SOURCE)
    return false;
  const int sender = comm.peers[source].process;
  return sender == process.rank || shm::is_neighbour(sender);
}

WEFT_INLINE bool try_send_short(Endpoint &own, const Outgoing &message) {
  const ObjectSection section(own.lock);
  return try_send_short(own, message.route, message.buffer);
}

void receive_at_matcher(Comm &comm, Incoming message, MPI_Status *status);

// The message is not from MPI_PROC_NULL.
WEFT_INLINE void receive_blocking(Comm &comm, const Incoming &message, MPI_Status *status) {
  Endpoint &main = comm.owner.main;
  if (const ObjectSection section{main.lock, only_if_kept};
      section && !comm.owner.has_flows.load(std::memory_order_relaxed) &&
      is_from_this_node(comm, message.pattern.source) &&
      try_receive_from_ring(main, message.pattern, message.buffer, status, false))
    return;
  receive_at_matcher(comm, message, status);
}

// Takes a request from the endpoint's pool, and returns its handle once `start(request)` has
// succeeded.
template <class Start>
WEFT_INLINE void request_in_section(Endpoint &owner, int scope, MPI_Request *result, Start start) {
  MPI_Request &handle = required(result, "request");
  UserRequest &request = owner.requests.take(owner, scope);
  try {
    start(request);
  } catch (...) {
    owner.requests.give_back(request);
    throw;
  }
  handle = request.handle;
}

// The same for a caller without the endpoint's lock.
template <class Start>
WEFT_INLINE void make_request(Endpoint &owner, int scope, MPI_Request *result, Start start) {
  const ObjectSection section(owner.lock);
  request_in_section(owner, scope, result, start);
}

} // namespace weft::api
