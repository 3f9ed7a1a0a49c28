#include "coll/schedule.h"

#include "p2p/receive.h"
#include "p2p/send.h"

#include <algorithm>

namespace weft::coll {
namespace {

// What clear() keeps, so that a rank's memory does not grow with the group.
constexpr std::size_t kept_messages = 16;
constexpr std::size_t kept_steps = 64;

// What a rank that has failed sends in place of `size` bytes. It is never empty.
Buffer failure_in_place_of(std::size_t size) {
  static constexpr std::array<std::byte, 2> filler{};
  return Buffer::of_bytes(filler.data(), size == 1 ? 2 : 1);
}

bool is_same(const Buffer &one, const Buffer &other) {
  if (one.is_contiguous() && other.is_contiguous())
    return one.data() == other.data() && one.bytes() == other.bytes();
  return one.address == other.address && one.type == other.type && one.count == other.count;
}

} // namespace

void copy_block(const Buffer &to, const Buffer &from, Length length) {
  if (length == Length::Exact && from.bytes() < to.bytes())
    fail(MPI_ERR_OTHER, "a block of %zu bytes was sent where %zu were expected", from.bytes(),
         to.bytes());
  if (!is_same(to, from))
    copy_buffer(to, from);
}

void Schedule::outlast_call() {
  name_ = current_call != nullptr ? current_call : "a collective";
  held_comm_ = comm_.weak_from_this().lock();
}

void Schedule::drop_steps() {
  steps_.clear();
  actions_.clear();
  scratch_.clear();
  reduction_ = {};
  unawaited_ = most_unawaited_ = 0;
  if (steps_.capacity() > kept_steps || message_capacity_ > kept_messages) [[unlikely]] {
    steps_.shrink_to_fit();
    messages_.reset();
    message_capacity_ = 0;
  }
}

void Schedule::set_reduction(const Reduction &reduction, const Datatype &type) {
  reduction_ = reduction;
  hold(type);
}

std::byte *Schedule::scratch(std::size_t size) {
  return size != 0 ? scratch_.emplace_back(allocate_bytes(size)).get() : nullptr;
}

void Schedule::add_wait() {
  steps_.push_back({.verb = Verb::Wait});
  unawaited_ = 0;
}

void Schedule::copy(const Buffer &to, const Buffer &from, Length length) {
  if (is_same(to, from))
    return;
  hold(*to.type);
  hold(*from.type);
  steps_.push_back({.verb = Verb::Copy, .length = length, .buffer = to, .source = from});
}

void Schedule::combine(std::byte *out, const std::byte *left, const std::byte *right,
                       std::size_t items) {
  if (items != 0)
    steps_.push_back({.verb = Verb::Combine,
                      .buffer = Buffer::of_bytes(out, items),
                      .source = Buffer::of_bytes(left, items),
                      .right = right});
}

void Schedule::act(std::function<void()> action) {
  steps_.push_back({.verb = Verb::Act, .buffer = Buffer::of_bytes(nullptr, actions_.size())});
  actions_.push_back(std::move(action));
}

std::size_t Schedule::skip_if_failed() {
  wait();
  steps_.push_back({.verb = Verb::Skip, .buffer = Buffer::of_bytes(nullptr, PTRDIFF_MAX)});
  return steps_.size() - 1;
}

void Schedule::start() {
  if (message_capacity_ < most_unawaited_) {
    messages_ = std::make_unique<Message[]>(most_unawaited_);
    message_capacity_ = most_unawaited_;
  }
  next_step_ = started_ = collected_ = 0;
  error_.reset();
}

void Schedule::run(const Awaited &awaited) {
  start();
  wait_for_all(awaited);
  if (error_) [[unlikely]]
    throw Error(*error_);
}

bool Schedule::try_run(std::optional<Error> error) {
  start();
  error_ = std::move(error);
  wait_for_all({});
  return !error_;
}

bool Schedule::advance() {
  const bool done = proceed();
  if (done && error_) [[unlikely]]
    throw Error(*error_);
  return done;
}

void Schedule::wait_for_all(const Awaited &awaited) {
  Awaited shown = awaited;
  shown.operation = this;
  while (!proceed()) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a started message has its request
    shown.request = &*messages_[collected_].request;
    wait_until(comm_.owner, [&] { return shown.request->is_complete(); }, shown);
  }
}

bool Schedule::proceed() {
  for (; next_step_ < steps_.size(); ++next_step_) {
    Step &step = steps_[next_step_];
    if (step.verb == Verb::Wait) {
      if (!collect_messages())
        return false;
    } else if (step.verb == Verb::Skip) {
      if (error_)
        next_step_ = step.buffer.count - 1;
    } else {
      try {
        perform(step);
      } catch (const std::exception &) {
        if (!error_)
          error_ = current_error();
      }
    }
  }
  return collect_messages();
}

void Schedule::perform(Step &step) {
  if (step.verb == Verb::Send || (step.verb == Verb::Answer && was_asked_by(step.peer)))
    return start_sending(step);
  if (step.verb == Verb::Receive || (step.verb == Verb::ReceiveAnswer && !error_))
    return start_receiving(step);
  if (error_)
    return;
  if (step.verb == Verb::Copy)
    copy_block(step.buffer, step.source, step.length);
  else if (step.verb == Verb::Combine)
    reduction_.combine(step.buffer.data(), step.source.data(), step.right, step.buffer.count);
  else if (step.verb == Verb::Act)
    actions_[step.buffer.count]();
}

Request &Schedule::next_request(Step &step) {
  messages_[started_].step = &step;
  return messages_[started_].request.emplace(comm_.owner);
}

void Schedule::start_sending(Step &step) {
  const Address &to = (step.peer.remote ? comm_.peers : comm_.group->members())[step.peer.rank];
  if (to.process != process.rank)
    count(Counter::process_collectives);
  const Route route{to, comm_.pattern(comm_.rank, tag_ + step.peer.remote, Lane::Collective)};
  start_send(next_request(step), route,
             error_ ? failure_in_place_of(step.buffer.bytes()) : step.buffer);
  ++started_;
}

void Schedule::start_receiving(Step &step) {
  start_receive(next_request(step),
                comm_.pattern(step.peer.rank, tag_ + step.peer.remote, Lane::Collective),
                step.buffer);
  ++started_;
}

bool Schedule::was_asked_by(Peer peer) const {
  return std::ranges::any_of(steps_, [&](const Step &step) {
    return step.verb == Verb::Receive && step.peer.rank == peer.rank && step.arrived_empty;
  });
}

bool Schedule::collect_messages() {
  for (; collected_ < started_; ++collected_) {
    // NOLINTNEXTLINE(bugprone-unchecked-optional-access): a started message has its request
    const Request &request = *messages_[collected_].request;
    if (!request.is_complete())
      return false;
    Step &step = *messages_[collected_].step;
    const bool receives = step.verb == Verb::Receive || step.verb == Verb::ReceiveAnswer;
    step.arrived_empty = receives && request.error == MPI_SUCCESS && request.size == 0;
    if (request.error != MPI_SUCCESS || (receives && step.length == Length::Exact &&
                                         request.size != step.buffer.bytes())) [[unlikely]]
      note_failure(request, step);
  }
  started_ = collected_ = 0;
  return true;
}

void Schedule::note_failure(const Request &request, const Step &step) {
  if (error_)
    return;
  try {
    const bool truncated = request.error == MPI_ERR_TRUNCATE;
    if (!truncated)
      request.throw_if_failed();
    const std::size_t size = truncated ? request.sent_size : request.size;
    const std::size_t expected = step.buffer.bytes();
    // Such lengths are signals, and say nothing of the peer's own arguments.
    if (size <= 2 || expected == 0)
      fail(MPI_ERR_TRUNCATE,
           "the counts or datatypes of the ranks disagree, as a message from rank %d shows; "
           "WEFT_CHECK=1 names both sides",
           step.peer.rank);
    fail(truncated ? MPI_ERR_TRUNCATE : MPI_ERR_OTHER,
         "rank %d sent %zu bytes where %zu were expected; the counts or datatypes of the ranks "
         "disagree",
         step.peer.rank, size, expected);
  } catch (const std::exception &) {
    error_ = current_error();
  }
}

std::string Schedule::describe() const {
  std::string text = name_ != nullptr ? name_ : "a collective";
  if (collected_ < started_)
    text += format(", which waits for rank %d", messages_[collected_].step->peer.rank);
  return text;
}

} // namespace weft::coll
