// The receiving side of the protocols. Unless it says otherwise, each function takes the lock of
// the endpoint itself.
#pragma once

#include "p2p/messenger.h"

#include <optional>

namespace weft {

// Does not throw. A failure, such as truncation, is in the completed request. `is_awaited` promises
// that the caller waits for it next.
void start_receive(Request &request, const Envelope &pattern, const Buffer &buffer,
                   bool is_awaited = false);

// The same under the lock, once the request has its `buffer`.
void match_receive(Request &request, Envelope pattern, bool is_awaited = false);

// Returns when the message is in the buffer, or throws.
void receive(Endpoint &endpoint, const Envelope &pattern, const Buffer &buffer,
             MPI_Status *status = MPI_STATUS_IGNORE);
// The same for a receive that has been started.
void await_message(Request &receive, MPI_Status *status);

// The short way for a blocking receive from a rank of this node: watches the ring for a moment,
// without a request. False if the message has not come that way. Under the endpoint's lock. Without
// `in_flow`, the rank has no flows; with it, the pattern is matched at this endpoint.
WEFT_INLINE bool try_receive_from_ring(Endpoint &endpoint, const Envelope &pattern,
                                       const Buffer &buffer, MPI_Status *status, bool in_flow) {
  // With anything in its queues, the matcher has to decide; with counters, it has to count.
  if (endpoint.matcher.posted_count() != 0 || endpoint.matcher.oldest_message() != nullptr ||
      current_counters != nullptr || !buffer.is_contiguous())
    return false;
  const std::size_t prefix = in_flow ? sizeof(Serial) : 0;
  const std::size_t capacity = prefix + buffer.bytes();
  std::byte *const data = buffer.data();
  bool is_other = false;
  const auto is_wanted = [&](const Header &header, const std::byte *payload) WEFT_INLINE_LAMBDA {
    is_other = header.kind != PacketKind::Eager || (header.sequenced != 0) != in_flow ||
               !matches(pattern, header.envelope) || header.size > capacity ||
               (header.element != buffer.type->element && settings.check) ||
               (in_flow && !endpoint.messenger.incoming.try_admit(endpoint, header.envelope,
                                                                  load_as<Serial>(payload)));
    return !is_other;
  };
  const auto take = [&](const Header &header, const std::byte *payload) WEFT_INLINE_LAMBDA {
    copy_bytes(data, payload + prefix, header.size - prefix);
    set_status(status, header.envelope.source, header.envelope.tag, header.size - prefix);
  };
  return spin_briefly([&]() WEFT_INLINE_LAMBDA {
           return endpoint.inbox.pop_if(is_wanted, take) || is_other;
         }) &&
         !is_other;
}

// Completes the request as cancelled, unless it has met its message.
void cancel_receive(Request &request);

struct ProbedMessage {
  Envelope envelope;
  std::size_t size;
  UnexpectedMessage *claimed; // for receive_claimed, if `claim` was set
};

// Looks among the messages that have arrived; makes no progress. `claim` takes the message out of
// matching.
std::optional<ProbedMessage> probe(Endpoint &endpoint, const Envelope &pattern, bool claim);

void receive_claimed(Request &request, UnexpectedMessage &message, const Buffer &buffer);

// Fetches the whole message of an RTS that stays in the unexpected queue. Under the lock.
void fetch_unmatched(Request &request, const Rts &rts, const Buffer &buffer);

// Drops what has arrived and was never received.
void discard_messages(Endpoint &endpoint);

// Handles one packet for the endpoint, under its lock.
void accept_packet(Endpoint &endpoint, const Header &header, const std::byte *payload);
// The same for a message or a Cancel that is known to belong there, with `size` bytes of payload.
void match_packet(Endpoint &endpoint, const Header &header, const std::byte *payload,
                  std::size_t size, std::uint64_t time);

// To the end of the other endpoint's queue, under the locks of both.
void move_message(UnexpectedMessage &message, Endpoint &from, Endpoint &to);
void move_receive(Request &request, Endpoint &to);

} // namespace weft
