#include "coll/messages.h"

#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/wait.h"

namespace weft::coll {
namespace {

// What is kept for the next collective, so that a rank's memory does not grow with the group.
constexpr std::size_t kept_messages = 8;

// What a rank that has failed sends in place of `size` bytes. It is never empty.
Buffer failure_in_place_of(std::size_t size) {
  static constexpr std::array<std::byte, 2> filler{};
  return Buffer::of_bytes(filler.data(), size == 1 ? 2 : 1);
}

WEFT_COLD void fail_for_length(int sender, std::size_t size, std::size_t expected) {
  // Such lengths are signals, and say nothing of the peer's own arguments.
  if (size <= barrier_size || expected == 0 || expected == barrier_size)
    fail(MPI_ERR_TRUNCATE,
         "rank %d has failed, or the ranks disagree on the collective, its counts or its "
         "datatypes; WEFT_CHECK=1 names both sides",
         sender);
  fail(size > expected ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER,
       "rank %d sent %zu bytes where %zu were expected; the counts or datatypes of the ranks "
       "disagree",
       sender, size, expected);
}

} // namespace

// Starting messages

WEFT_INLINE FastboxEnd *Messages::first_contact(Peer peer, std::uint64_t &contacted) {
  std::uint64_t bit = 1;
  for (FastboxEnd &end : fastboxes_) {
    if (end.rank == peer.rank && !peer.remote)
      return (std::exchange(contacted, contacted | bit) & bit) == 0 ? &end : nullptr;
    bit *= 2;
  }
  return nullptr;
}

WEFT_INLINE Messages::Message &Messages::next_message(Peer peer, int tag) {
  if (started_ == messages_.size()) [[unlikely]] {
    messages_.push_back(std::make_unique<Message>(comm_.owner.main));
    needs_clearing_ = true;
  }
  Message &message = *messages_[started_];
  message.peer = peer;
  message.tag = tag;
  return message;
}

WEFT_INLINE void Messages::check_length(Peer from, std::size_t size, std::size_t expected,
                                        Length length) {
  if (size != expected || size == 0) [[unlikely]]
    note_other_length(from, size, expected, length);
}

void Messages::start_sending(Peer to, void *address, MPI_Count items, const Datatype *type) {
  const Buffer buffer{address, items, type};
  int tag = options_.tag | (to.remote ? tag::between_groups : 0);
  if (FastboxEnd *const end = first_contact(to, sent_to_)) {
    tag |= tag::first_contact;
    const ObjectSection section(comm_.owner.lock);
    if (!has_failed() && end->try_send(tag, tag::sequence_of(tag), buffer, options_.blocks))
      return;
  }
  send_message(to, tag, buffer);
}

[[gnu::noinline]] void Messages::send_message(Peer to, int tag, const Buffer &buffer) {
  if (options_.observer != nullptr) [[unlikely]]
    return (*options_.observer)(to, buffer.bytes());
  const Route route{(to.remote ? comm_.peers : comm_.group->members())[to.rank],
                    comm_.pattern(comm_.rank, tag, Subcontext::Collective)};
  if (route.to.process != process.rank)
    count(Counter::process_collectives);
  Message &message = next_message(to, tag);
  message.fastbox = nullptr;
  message.is_receive = false;
  message.has_request = true;
  if (!has_failed()) [[likely]] {
    try {
      start_send(message.request, route, buffer);
    } catch (const std::exception &) {
      note_current_error();
    }
  }
  if (has_failed()) [[unlikely]] {
    try {
      start_send(message.request, route, failure_in_place_of(buffer.bytes()));
    } catch (const std::exception &) {
      give_up();
    }
  }
  if (!message.request.is_complete() || message.request.error != MPI_SUCCESS)
    ++started_;
}

WEFT_INLINE void Messages::add_receive(Peer from, FastboxEnd *end, const Buffer &buffer,
                                       Length length) {
  if (options_.observer != nullptr) [[unlikely]]
    return check_length(from, buffer.bytes(), buffer.bytes(), length);
  Message &message = next_message(from, options_.tag | (from.remote ? tag::between_groups : 0) |
                                            (end != nullptr ? tag::first_contact : 0));
  message.buffer = buffer;
  message.fastbox = end;
  message.length = length;
  message.is_receive = true;
  message.has_request = false;
  const ObjectSection section(comm_.owner.lock);
  if (end == nullptr || !end->expects(buffer.bytes()))
    post(message);
  ++started_;
}

void Messages::start_receiving(Peer from, void *address, MPI_Count items, const Datatype *type,
                               Length length) {
  const Buffer buffer{address, items, type};
  FastboxEnd *const end = first_contact(from, received_from_);
  const std::size_t expected = buffer.bytes();
  const bool is_due = options_.blocks && end != nullptr && comm_.owner.lock.is_mine() &&
                      !end->was_bypassed && started_ == 0 && !has_failed() &&
                      end->expects(expected);
  // A peer that needs this rank's progress is not that quick, and gets it a moment later.
  const int tag = options_.tag | tag::first_contact;
  std::optional<std::size_t> size;
  if (is_due)
    spin_briefly([&]() WEFT_INLINE_LAMBDA {
      size = end->try_receive(tag, tag::sequence_of(tag), buffer);
      return size.has_value();
    });
  if (size)
    return check_length(from, *size, expected, length);
  add_receive(from, end, buffer, length);
}

// A rank that has failed may lack the memory for the message.
void Messages::post(Message &message) {
  message.has_request = true;
  start_receive(message.request,
                comm_.pattern(message.peer.rank, message.tag, Subcontext::Collective),
                has_failed() ? nothing() : message.buffer, options_.blocks);
}

// Completing messages

void Messages::note_other_length(Peer from, std::size_t size, std::size_t expected, Length length) {
  const bool is_allowed = size == expected || (length == Length::AtMost && size < expected) ||
                          (length == Length::ExactOrSignal && size == 0);
  if (size == 0 && (!is_allowed || length == Length::ExactOrSignal)) {
    signals_.push_back(from.rank);
    needs_clearing_ = true;
  }
  if (is_allowed)
    return;
  try {
    fail_for_length(from.rank, size, expected);
  } catch (const std::exception &) {
    note_current_error();
  }
}

WEFT_INLINE bool Messages::try_fastbox(Message &message) {
  const std::optional<std::size_t> size = message.fastbox->try_receive(
      message.tag, tag::sequence_of(message.tag), has_failed() ? nothing() : message.buffer);
  if (!size)
    return false;
  message.fastbox->was_bypassed = false;
  if (message.has_request) [[unlikely]]
    cancel_receive(message.request);
  check_length(message.peer, *size, message.buffer.bytes(), message.length);
  return true;
}

WEFT_INLINE bool Messages::is_complete(Message &message) {
  if (message.fastbox != nullptr && try_fastbox(message))
    return true;
  const Request &request = message.request;
  if (!message.has_request || !request.is_complete())
    return false;
  if (request.error != MPI_SUCCESS && request.error != MPI_ERR_TRUNCATE) [[unlikely]] {
    try {
      request.throw_if_failed();
    } catch (const std::exception &) {
      note_current_error();
    }
  }
  if (message.is_receive)
    check_length(message.peer, request.error == MPI_ERR_TRUNCATE ? request.sent_size : request.size,
                 message.buffer.bytes(), message.length);
  return true;
}

// Receives the messages that were expected in a fastbox, but have come the ordinary way. True if
// there was one.
[[gnu::noinline]] bool Messages::post_bypassing_receives() {
  bool has_posted = false;
  for (std::size_t index = collected_; index < started_; ++index) {
    Message &message = *messages_[index];
    if (message.has_request ||
        !probe(comm_.owner.main,
               comm_.pattern(message.peer.rank, message.tag, Subcontext::Collective), false))
      continue;
    message.fastbox->was_bypassed = true;
    post(message);
    has_posted = true;
  }
  return has_posted;
}

bool Messages::collect() {
  const ObjectSection section(comm_.owner.lock);
  for (; collected_ < started_; ++collected_) {
    if (is_complete(*messages_[collected_]))
      continue;
    if (comm_.owner.main.matcher.oldest_message() == nullptr)
      return false;
    if (!post_bypassing_receives() || !is_complete(*messages_[collected_]))
      return false;
  }
  started_ = collected_ = 0;
  return true;
}

void Messages::await(const Operation &operation) {
  while (!collect()) {
    const std::size_t awaited = collected_;
    const Message &message = *messages_[awaited];
    wait_until(comm_.owner.main, [&] { return collect() || collected_ != awaited; },
               {.request = message.has_request ? &message.request : nullptr,
                .operation = &operation,
                .rings_no_bell = message.fastbox != nullptr && !message.fastbox->is_woken});
  }
}

void Messages::note_current_error() {
  needs_clearing_ = true;
  if (!error_)
    error_ = current_error();
}

void Messages::clear_and_throw_if_failed() {
  needs_clearing_ = false;
  signals_.clear();
  if (messages_.size() > kept_messages)
    messages_.resize(kept_messages);
  if (const std::optional<Error> error = std::exchange(error_, std::nullopt))
    throw Error(*error);
}

void Messages::give_up() const {
  fatal("rank %d cannot go on with a collective: %s", comm_.rank, current_error().what());
}

std::string Messages::describe_wait() const {
  return collected_ < started_
             ? format(", which waits for rank %d", messages_[collected_]->peer.rank)
             : "";
}

} // namespace weft::coll
