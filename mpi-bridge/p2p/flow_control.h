// What an endpoint does about the small messages that were held back because it stores too many.
//
// Each stands in the unexpected queue as an RTS, and its sender may be waiting. Once the endpoint
// is under its limit again, it takes them in, oldest first, which frees their senders. If it is
// blocked instead, it may be waiting for one of those senders, so its limit rises. One that only
// lags keeps its limit. All is called under the endpoint's lock, for senders on any node.
#pragma once

#include "base/clock.h"
#include "p2p/request.h"
#include "p2p/unexpected.h"

#include <map>

namespace weft {

class FlowControl {
public:
  // The message has joined the unexpected queue.
  void note_held_back(UnexpectedMessage &message);
  // Any message of that queue is about to be released.
  WEFT_INLINE void note_release(const UnexpectedMessage &message) {
    if (!held_back_.empty()) [[unlikely]]
      note_release_closely(message);
  }
  // Completes `receive`, now or later, from a message that was taken in. Null drops the message.
  void hand_over(Endpoint &endpoint, const UnexpectedMessage &message, Request *receive);
  // The message, whose `held_number` is not 0, comes from another endpoint's queue.
  void adopt(UnexpectedMessage &message, FlowControl &from);

  std::size_t bytes_taken_in() const { return bytes_taken_in_; }

  // Whether advance() has anything to do. That returns whether something happened.
  bool has_work() const { return !held_back_.empty() || !matched_.empty(); }
  bool advance(Endpoint &endpoint);

private:
  // Weft's own receive of a message that the program has not asked for yet.
  struct EarlyReceive {
    EarlyReceive(Endpoint &endpoint, std::size_t size)
        : request(endpoint), bytes(allocate_bytes(size)) {}

    Request request;
    Bytes bytes;
    Request *successor = nullptr;
  };
  using EarlyReceives = std::map<std::uint32_t, EarlyReceive>;

  std::uint32_t fresh_number();
  void note_release_closely(const UnexpectedMessage &message);
  void take_in_oldest(Endpoint &endpoint);
  bool try_finish(const EarlyReceive &early);
  bool is_blocked(const Endpoint &endpoint);

  // All by UnexpectedMessage::held_number.
  std::map<std::uint32_t, UnexpectedMessage *> held_back_;
  EarlyReceives taken_in_;
  EarlyReceives matched_; // but their bytes are still on their way
  std::uint32_t last_number_ = 0;
  std::size_t bytes_taken_in_ = 0;

  // The time that the endpoint has spent on progress since anything happened, and since it last
  // received a message that it had stored.
  Nanoseconds idle_ = 0;
  Nanoseconds not_draining_ = 0;
  Nanoseconds last_turn_ = 0;
  std::uint32_t packets_at_last_turn_ = 0;
};

} // namespace weft
