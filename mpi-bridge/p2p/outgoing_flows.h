// A rank's open conversations as their sender; see flows.h. Any of the rank's endpoints may read
// them under its lock, and they change only in an ExclusiveSection.
#pragma once

#include "base/causal_clock.h"
#include "p2p/endpoint.h"
#include "p2p/flows.h"

#include <map>
#include <vector>

namespace weft {

class OutgoingFlows {
public:
  explicit OutgoingFlows(Messenger &rank) : rank_(rank) {}

  bool is_empty() const { return conversations_.empty(); }

  // If its conversation is open, makes the route that of the flow's next message. That message, or
  // a Cancel in its place, must then be sent before the lock is released. False if prepare() must
  // come first.
  WEFT_INLINE bool try_number(const Endpoint &from, Route &route) {
    Conversation *const conversation = find(route);
    if (conversation == nullptr)
      return !from.leaves_main_channel || !needs_opening(route.to, route.may_overtake);
    const std::size_t flows = conversation->flows.size();
    Flow &flow = conversation->flows[flow_index(route.envelope.tag, flows)];
    // The time comes first; IncomingFlows::take_in_turn() relies on that.
    const std::uint64_t time = flows == 1 ? 0 : conversation->clock.read();
    std::uint32_t number = 0;
    if (flow.only_sender.load(std::memory_order_relaxed) == &from || flow.try_adopt(from)) [[likely]] {
      number = flow.sent.load(std::memory_order_relaxed);
      flow.sent.store(number + 1, std::memory_order_relaxed);
    } else if (flow.is_shared) {
      number = flow.sent.fetch_add(1, std::memory_order_relaxed);
    } else {
      return false;
    }
    route.serial = {time, conversation->generation, number};
    route.main_mailbox = std::exchange(route.to.mailbox, flow.mailbox);
    return true;
  }

  // The rest takes the locks itself, so the caller holds none but that of the main endpoint.
  void prepare(const Endpoint &from, const Route &route);
  // For the kinds Redirect and Ask.
  void accept(const Envelope &envelope, const Steering &steering);
  void close_all(Context context);

private:
  struct alignas(2 * cache_line) Flow {
    bool try_adopt(const Endpoint &from) {
      const Endpoint *none = nullptr;
      return !is_shared && only_sender.compare_exchange_strong(none, &from);
    }

    std::atomic<std::uint32_t> sent = 0;
    std::uint32_t mailbox = 0;
    // Until a second endpoint sends, counting takes no atomic instruction.
    std::atomic<const Endpoint *> only_sender = nullptr;
    bool is_shared = false;
  };
  // Its envelope is its key in the index.
  struct alignas(cache_line) Conversation : MatchEntry {
    Conversation(const Address &receiver, const Envelope &message);

    std::vector<Flow> flows;
    std::uint32_t generation = 0;
    CausalClock clock;
    Address receiver;
    int source;
  };
  using Conversations = std::map<std::pair<Context, std::uint64_t>, Conversation>;

  WEFT_INLINE static Envelope key_of(Context context, const Address &receiver) {
    return {context, receiver.process, static_cast<int>(receiver.mailbox)};
  }
  WEFT_INLINE Conversation *find(const Route &route) const {
    return static_cast<Conversation *>(index_.oldest(key_of(route.envelope.context, route.to)));
  }
  static bool needs_opening(Address to, bool may_overtake);
  Conversations::iterator provide(const Address &receiver, const Envelope &message);
  void reshape(Conversations::iterator entry, std::uint16_t flows, bool is_answer);

  MatchTable index_;
  Messenger &rank_;
  Conversations conversations_;
  std::uint32_t last_generation_ = 0;
};

} // namespace weft
