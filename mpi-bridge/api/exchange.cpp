// MPI_Sendrecv and its replacing and nonblocking forms.

#include "api/entry.h"
#include "api/message_arguments.h"
#include "p2p/operation.h"

namespace weft::api {
namespace {

class Exchange final : public Operation {
public:
  // With `replaces`, the two messages have the same buffer.
  Exchange(Comm &comm, const Outgoing &outgoing, const Incoming &incoming, bool replaces)
      : senders_(senders_of(comm)), outgoing_(outgoing), incoming_(incoming),
        sending_(comm.owner.main), receiving_(comm.owner.main) {
    if (replaces && !outgoing.is_null() && !incoming.is_null()) {
      copy_ = allocate_bytes(outgoing.buffer.bytes());
      outgoing.buffer.pack(copy_.get());
      outgoing_.buffer = Buffer::of_bytes(copy_.get(), outgoing.buffer.bytes());
    }
  }

  void start() override { start_both(false); }
  bool advance() override {
    if (!receiving_.is_complete() || !sending_.is_complete())
      return false;
    receiving_.throw_if_failed();
    return true;
  }
  void cancel() override { cancel_receive(receiving_); }
  void fill_status(MPI_Status *status) const override { receiving_.fill_status(status); }
  std::string describe() const override {
    return weft::describe(receiving_.is_complete() ? sending_ : receiving_);
  }
  // Its messages ring for the endpoints that they are at.
  bool needs_polling() const override { return sending_.owner->messenger.has_thread_endpoints(); }
  bool may_be_abandoned() const override { return true; }

  void run_blocking(MPI_Status *status) {
    check_status(status);
    start_both(true);
    wait(receiving_);
    wait(sending_);
    receiving_.fill_status(status);
    receiving_.throw_if_failed();
  }

private:
  // The send first, since only it can fail to start.
  void start_both(bool is_awaited) {
    start_sending(sending_, outgoing_.route, outgoing_.buffer, SendMode::Standard, false);
    start_receiving(
        receiving_, incoming_.pattern, incoming_.buffer, [&] { return senders_; }, is_awaited);
  }

  AddressBook senders_; // valid until it has started
  Outgoing outgoing_;
  Incoming incoming_;
  Bytes copy_;
  Request sending_;
  Request receiving_;
};

void submit_exchange(Comm &comm, const Outgoing &outgoing, const Incoming &incoming, bool replaces,
                     MPI_Request *request) {
  MPI_Request &result = required(request, "request");
  result = submit(comm.owner.main, std::make_unique<Exchange>(comm, outgoing, incoming, replaces),
                  comm.handle);
}

} // namespace

void Sendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
              int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
              int recvtag, Comm &comm, MPI_Status *status) {
  const Outgoing outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm);
  const Incoming incoming(recvbuf, recvcount, recvtype, source, recvtag, comm);
  check_status(status);
  if (!outgoing.is_null() && !incoming.is_null() &&
      try_send_short(comm.owner.own_endpoint(), outgoing))
    receive_blocking(comm, incoming, status);
  else
    Exchange(comm, outgoing, incoming, false).run_blocking(status);
}

void Sendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                      int source, int recvtag, Comm &comm, MPI_Status *status) {
  Exchange(comm, {buf, count, datatype, dest, sendtag, comm},
           {buf, count, datatype, source, recvtag, comm}, true)
      .run_blocking(status);
}

void Isendrecv(const void *sendbuf, MPI_Count sendcount, MPI_Datatype sendtype, int dest,
               int sendtag, void *recvbuf, MPI_Count recvcount, MPI_Datatype recvtype, int source,
               int recvtag, Comm &comm, MPI_Request *request) {
  submit_exchange(comm, {sendbuf, sendcount, sendtype, dest, sendtag, comm},
                  {recvbuf, recvcount, recvtype, source, recvtag, comm}, false, request);
}

void Isendrecv_replace(void *buf, MPI_Count count, MPI_Datatype datatype, int dest, int sendtag,
                       int source, int recvtag, Comm &comm, MPI_Request *request) {
  submit_exchange(comm, {buf, count, datatype, dest, sendtag, comm},
                  {buf, count, datatype, source, recvtag, comm}, true, request);
}

} // namespace weft::api
