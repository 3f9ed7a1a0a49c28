// Probes, and the receives of matching probes. A message's handle is that of a pooled request.

#include "api/entry.h"
#include "api/message_arguments.h"
#include "api/request_completion.h"

namespace weft::api {
namespace {

// `message` is null unless the probe is a matching one. `matcher` is set to where it has looked.
bool try_probe(Comm &comm, const Envelope &pattern, MPI_Message *message, MPI_Status *status,
               Endpoint *&matcher) {
  if (pattern.source == MPI_PROC_NULL) {
    set_null_status(status);
    if (message != nullptr)
      *message = MPI_MESSAGE_NO_PROC;
    return true;
  }
  return at_matcher(comm, pattern, [&](Endpoint &endpoint) {
    matcher = &endpoint;
    const std::optional<ProbedMessage> found = probe(endpoint, pattern, false);
    if (!found)
      return false;
    if (message != nullptr)
      request_in_section(endpoint, comm.handle, message, [&](UserRequest &request) {
        request.kind = Request::Kind::Message;
        request.message = probe(endpoint, pattern, true).value_or(*found).claimed;
      });
    set_status(status, found->envelope.source, found->envelope.tag, found->size);
    return true;
  });
}

void probe_blocking(Comm &comm, int source, int tag, MPI_Message *message, MPI_Status *status) {
  const Envelope pattern = checked_pattern(source, tag, comm);
  check_status(status);
  Endpoint *matcher = nullptr;
  bool is_found = try_probe(comm, pattern, message, status, matcher);
  while (!is_found) {
    Endpoint &awaited = *matcher;
    const auto is_over = [&] {
      is_found = try_probe(comm, pattern, message, status, matcher);
      return is_found || matcher != &awaited;
    };
    wait_until(awaited, is_over, {.probe = &pattern});
  }
}

void probe_once(Comm &comm, int source, int tag, int *flag, MPI_Message *message,
                MPI_Status *status) {
  const Envelope pattern = checked_pattern(source, tag, comm);
  check_status(status);
  int &found = required(flag, "flag");
  Endpoint *matcher = nullptr;
  const auto is_found = [&] { return try_probe(comm, pattern, message, status, matcher); };
  found = is_found() || test_after_progress(*matcher, is_found) ? 1 : 0;
}

} // namespace

void Probe(int source, int tag, Comm &comm, MPI_Status *status) {
  probe_blocking(comm, source, tag, nullptr, status);
}

void Mprobe(int source, int tag, Comm &comm, MPI_Message *message, MPI_Status *status) {
  probe_blocking(comm, source, tag, &required(message, "message"), status);
}

void Iprobe(int source, int tag, Comm &comm, int *flag, MPI_Status *status) {
  probe_once(comm, source, tag, flag, nullptr, status);
}

void Improbe(int source, int tag, Comm &comm, int *flag, MPI_Message *message, MPI_Status *status) {
  required(message, "message") = MPI_MESSAGE_NULL;
  probe_once(comm, source, tag, flag, message, status);
}

void Imrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
            MPI_Request *request) {
  UserRequest *probed = RequestPool::find(*message);
  if (probed == nullptr || probed->kind != Request::Kind::Message)
    fail(MPI_ERR_REQUEST, "%#x is not a message, or has been received already", *message);
  const Buffer buffer = Buffer::checked(buf, count, datatype);
  required(request, "request") = probed->handle;
  receive_claimed(*probed, *probed->message, buffer);
  *message = MPI_MESSAGE_NULL;
}

void Mrecv(void *buf, MPI_Count count, MPI_Datatype datatype, MPI_Message *message,
           MPI_Status *status) {
  check_status(status);
  MPI_Request request = MPI_REQUEST_NULL;
  Imrecv(buf, count, datatype, message, &request);
  Wait(&request, status);
}

} // namespace weft::api
