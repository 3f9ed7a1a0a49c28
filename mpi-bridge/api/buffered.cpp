// Buffered sends, and the buffers of ranks and communicators.

#include "api/entry.h"
#include "api/message_arguments.h"
#include "comm/session.h"
#include "p2p/operation.h"

namespace weft::api {
namespace {

void send_buffered(Comm &comm, const Outgoing &message) {
  if (!message.is_null())
    buffer_for(comm).send(comm.owner.main, message.route, message.buffer);
}

class PersistentBufferedSend : public Operation {
public:
  PersistentBufferedSend(Comm &comm, const Outgoing &message)
      : comm_(comm.shared_from_this()), message_(message), hold_(*message.buffer.type) {}

  void start() override { send_buffered(*comm_, message_); }
  bool advance() override { return true; }
  void fill_status(MPI_Status *status) const override { set_cancelled(status, false); }
  std::string describe() const override { return "a buffered send"; }

private:
  std::shared_ptr<Comm> comm_;
  Outgoing message_;
  DatatypeHold hold_;
};

void detach(Rank &owner, AttachedBuffer &buffer, void *address, IntegerResult size) {
  void *&result = required(static_cast<void **>(address), "buffer_addr");
  size.set(0, "size");
  const AttachedBuffer::Memory memory = buffer.detach(owner.main);
  result = memory.address;
  size.set(memory.size, "size");
}

void start_flush(Rank &owner, AttachedBuffer &buffer, int scope, MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit(owner.main, buffer.make_flush(owner.main), scope);
}

} // namespace

void Bsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm) {
  send_buffered(comm, {buf, count, datatype, dest, tag, comm});
}

void Ibsend(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag, Comm &comm,
            MPI_Request *request) {
  const Outgoing message(buf, count, datatype, dest, tag, comm);
  make_request(comm.owner.main, comm.handle, request, [&](UserRequest &made) {
    send_buffered(comm, message);
    complete_as_null(made, Request::Kind::Send);
  });
}

void Bsend_init(const void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int tag,
                Comm &comm, MPI_Request *request) {
  const Outgoing message(buf, count, datatype, dest, tag, comm);
  MPI_Request &result = required(request, "request");
  result = submit_persistent(comm.owner.main,
                             std::make_unique<PersistentBufferedSend>(comm, message), comm.handle);
}

void Buffer_attach(void *buffer, MPI_Count size) {
  current_rank()->attached_buffer.attach(current_rank()->main, {buffer, size});
}

void Buffer_detach(void *buffer_addr, IntegerResult size) {
  detach(*current_rank(), current_rank()->attached_buffer, buffer_addr, size);
}

void Buffer_flush() { current_rank()->attached_buffer.flush(current_rank()->main); }

void Buffer_iflush(MPI_Request *request) {
  start_flush(*current_rank(), current_rank()->attached_buffer, 0, request);
}

void Comm_attach_buffer(Comm &comm, void *buffer, MPI_Count size) {
  comm.attached_buffer.attach(comm.owner.main, {buffer, size});
}

void Comm_detach_buffer(Comm &comm, void *buffer_addr, IntegerResult size) {
  detach(comm.owner, comm.attached_buffer, buffer_addr, size);
}

void Comm_flush_buffer(Comm &comm) { comm.attached_buffer.flush(comm.owner.main); }

void Comm_iflush_buffer(Comm &comm, MPI_Request *request) {
  start_flush(comm.owner, comm.attached_buffer, comm.handle, request);
}

void Session_attach_buffer(MPI_Session session, void *buffer, MPI_Count size) {
  Session &own = Session::of(session);
  own.attached_buffer.attach(own.owner.main, {buffer, size});
}

void Session_detach_buffer(MPI_Session session, void *buffer_addr, IntegerResult size) {
  Session &own = Session::of(session);
  detach(own.owner, own.attached_buffer, buffer_addr, size);
}

void Session_flush_buffer(MPI_Session session) {
  Session &own = Session::of(session);
  own.attached_buffer.flush(own.owner.main);
}

void Session_iflush_buffer(MPI_Session session, MPI_Request *request) {
  Session &own = Session::of(session);
  start_flush(own.owner, own.attached_buffer, session, request);
}

} // namespace weft::api
