#include "p2p/request.h"

#include "p2p/endpoint.h"

namespace weft {

void CompletionState::complete() {
  Endpoint &waiting = *owner;
  mark_complete();
  waiting.wake();
}

void Request::throw_error() const {
  if (error == MPI_ERR_TRUNCATE)
    fail(error, "message truncated: rank %d sent %zu bytes with tag %d, but the buffer holds %zu",
         envelope.source, sent_size, envelope.tag, size);
  if (error == MPI_ERR_TYPE)
    fail(error, "type signature mismatch: rank %d sent %s with tag %d, but the receive is for %s",
         envelope.source, Datatype::element_name(sent_element).c_str(), envelope.tag,
         Datatype::element_name(buffer.type->element).c_str());
  fail(error, "out of memory for a message of %zu bytes from rank %d", sent_size, envelope.source);
}

} // namespace weft
