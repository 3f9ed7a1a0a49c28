// How the threads of one rank stay apart, and messages still keep MPI's order.
//
// The messages on one communicator from one rank to another are a conversation. At first it goes
// from main endpoint to main endpoint, which keeps it in order. Once it is opened, it is one flow,
// or one for each class of tags. The messages of a flow are numbered, so they may take any channel
// and arrive at any endpoint. The receiver gives each flow to the endpoint of the thread that
// receives it, and tells the sender to deliver there.
//
// Only MPI_ANY_TAG can tell the order between two flows of a conversation. So their messages carry
// the time of sending, and such a wildcard first has them merged again. docs/threads.md has more.
#pragma once

#include "base/causal_clock.h"
#include "p2p/matcher.h"

namespace weft {

class Mailbox;
class Messenger;
struct IncomingFlow;

// A prime, so that the tags of threads differ in class whatever their stride.
inline constexpr std::uint16_t tag_classes = 509;

WEFT_INLINE std::size_t flow_index(int tag, std::size_t flows) {
  return flows == 1 ? 0 : static_cast<std::uint32_t>(tag) % tag_classes;
}

// The flows that an endpoint has last used, so that a burst looks nothing up. Under its lock.
struct RecentFlows {
  // To a rank of this node, and sent by no other endpoint.
  struct {
    Envelope envelope{};
    std::uint64_t receiver = 0; // Address::identity()
    Mailbox *mailbox = nullptr;
    std::atomic<std::uint32_t> *sent = nullptr;
    const CausalClock *clock = nullptr; // null unless the conversation is split
    std::uint32_t generation = 0;
  } outgoing;
  // Matched by this endpoint.
  struct {
    Envelope envelope{};
    IncomingFlow *flow = nullptr;
  } incoming;
};

// The payload of a packet of the kind Steering, whose envelope is one of the conversation's. These
// go between main endpoints, in order with the messages of closed conversations.
struct Steering {
  enum class Kind : std::uint8_t {
    Redirect, // to the sender: deliver the flow of this tag to `mailbox`, if there are `flows`
    Ask,      // to the sender: for a Reshape into `flows`
    Reshape,  // to the receiver: after `sent` messages, a new `generation` begins, with `flows`
  };

  Kind kind;
  bool is_answer = false;
  std::uint16_t flows = 0; // none if the conversation is closed
  std::uint32_t mailbox = 0;
  std::uint32_t sent = 0;
  std::uint32_t generation = 0; // 0 if it is closed
  Address from{};
};

// The receiver answers even while it computes. Under the lock of one of the rank's endpoints.
void send_steering(Messenger &from, const Address &to, const Envelope &envelope, Steering steering);
// Once all ranks have come to MPI_Finalize: nobody needs an answer, and the network will close.
void stop_steering();

} // namespace weft
