#include "p2p/flow_control.h"

#include "base/quota.h"
#include "p2p/receive.h"
#include "progress/progress_thread.h"
#include "progress/wait_loop.h"

#include <algorithm>

namespace weft {
namespace {

// A rank that waits for a sender which the kernel has set aside is not yet blocked.
constexpr Nanoseconds patience_when_idle = 100 * millisecond;
// One that goes on exchanging other messages may be polling for what a held sender does next.
constexpr Nanoseconds patience_when_busy = 2 * second;
// A longer pause between two turns is the program's work, or the nap of a loop that polls.
constexpr Nanoseconds longest_counted_pause = 25 * millisecond;

constexpr std::size_t mebibyte = 1 << 20;

void raise_limit(Endpoint &endpoint) {
  const std::size_t stored = endpoint.stored_bytes();
  const std::size_t available = available_memory();
  // The senders' backlogs need some too, and so does ending the job.
  if (available < 4 * Mailbox::storage_limit)
    fatal("out of memory: a rank holds %zu MiB of messages that it has not received, and waits for "
          "something else; receive earlier, or pace the senders with MPI_Ssend",
          stored / mebibyte);
  // Every rank of the node may be doing the same.
  endpoint.inbox.raise_limit(stored + std::min(stored, available / 2 / ranks_on_node()));
}

} // namespace

std::uint32_t FlowControl::fresh_number() {
  do
    ++last_number_;
  while (last_number_ == 0 || held_back_.contains(last_number_) ||
         taken_in_.contains(last_number_));
  return last_number_;
}

void FlowControl::note_held_back(UnexpectedMessage &message) {
  if (held_back_.empty())
    idle_ = not_draining_ = 0;
  message.held_number = fresh_number();
  held_back_.emplace_hint(held_back_.end(), message.held_number, &message);
}

void FlowControl::adopt(UnexpectedMessage &message, FlowControl &from) {
  if (!message.is_taken_in()) {
    from.held_back_.erase(message.held_number);
    return note_held_back(message);
  }
  auto entry = from.taken_in_.extract(message.held_number);
  const std::size_t bytes = sizeof(EarlyReceive) + message.message_size();
  from.bytes_taken_in_ -= bytes;
  bytes_taken_in_ += bytes;
  entry.key() = message.held_number = fresh_number();
  taken_in_.insert(std::move(entry));
}

void FlowControl::note_release_closely(const UnexpectedMessage &message) {
  idle_ = 0;
  if (message.header.kind == PacketKind::Rts)
    held_back_.erase(message.held_number);
  else
    not_draining_ = 0;
}

void FlowControl::take_in_oldest(Endpoint &endpoint) {
  const auto [number, message] = *held_back_.begin();
  const auto rts = load_as<Rts>(message->payload());
  EarlyReceive &early = taken_in_.try_emplace(number, endpoint, rts.size).first->second;
  held_back_.erase(held_back_.begin());
  endpoint.unexpected_rts.remove(*message);
  message->header.kind = PacketKind::Eager;
  bytes_taken_in_ += sizeof early + rts.size;
  endpoint.inbox.report_stored(endpoint.stored_bytes());
  fetch_unmatched(early.request, rts, Buffer::of_bytes(early.bytes.get(), rts.size));
}

void FlowControl::hand_over(Endpoint &endpoint, const UnexpectedMessage &message,
                            Request *receive) {
  auto entry = taken_in_.extract(message.held_number);
  EarlyReceive &early = entry.mapped();
  early.successor = receive;
  if (try_finish(early))
    return;
  endpoint.note_long_work(true);
  matched_.insert(std::move(entry));
}

bool FlowControl::try_finish(const EarlyReceive &early) {
  if (!early.request.is_complete())
    return false;
  bytes_taken_in_ -= sizeof early + early.request.size;
  if (Request *const receive = early.successor) {
    receive->buffer.unpack(early.bytes.get(), receive->size);
    receive->end_receive();
  }
  return true;
}

bool FlowControl::is_blocked(const Endpoint &endpoint) {
  if (is_progress_thread && endpoint.messenger.computes())
    return false;
  const Nanoseconds time = now();
  const Nanoseconds pause = std::min(time - std::exchange(last_turn_, time), longest_counted_pause);
  const std::uint32_t packets = endpoint.inbox.packets_read();
  idle_ = std::exchange(packets_at_last_turn_, packets) == packets ? idle_ + pause : 0;
  not_draining_ += pause;
  return idle_ > patience_when_idle || not_draining_ > patience_when_busy;
}

bool FlowControl::advance(Endpoint &endpoint) {
  bool worked =
      std::erase_if(matched_, [&](const auto &entry) { return try_finish(entry.second); }) != 0;
  endpoint.inbox.report_stored(endpoint.stored_bytes());
  if (!held_back_.empty() && endpoint.inbox.is_full() && is_blocked(endpoint))
    raise_limit(endpoint);
  for (; !held_back_.empty() && !endpoint.inbox.is_full(); worked = true) {
    take_in_oldest(endpoint);
    idle_ = not_draining_ = 0;
  }
  return worked;
}

} // namespace weft
