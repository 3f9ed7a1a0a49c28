// A rank's open conversations as their sender; see flows.h. Any of the rank's endpoints may read
// them under its lock, and they change only in an ExclusiveSection.
#pragma once

#include "p2p/endpoint.h"

#include <map>
#include <vector>

namespace weft {

// Until a second endpoint sends, counting takes no atomic instruction. Under the sender's lock.
struct alignas(2 * cache_line) OutgoingFlow {
  // False if share_with() must come first.
  bool try_join(const Endpoint &from) {
    const Endpoint *only = only_sender.load(std::memory_order_relaxed);
    return is_shared || only == &from ||
           (only == nullptr && only_sender.compare_exchange_strong(only, &from));
  }
  // In an ExclusiveSection.
  void share_with(const Endpoint &from) {
    is_shared |= only_sender != nullptr && only_sender != &from;
  }
  WEFT_INLINE std::uint32_t take_number() {
    if (is_shared)
      return sent.fetch_add(1, std::memory_order_relaxed);
    const std::uint32_t number = sent.load(std::memory_order_relaxed);
    sent.store(number + 1, std::memory_order_relaxed);
    return number;
  }

  std::atomic<std::uint32_t> sent = 0;
  std::uint32_t mailbox = 0;
  std::atomic<const Endpoint *> only_sender = nullptr;
  bool is_shared = false;
};

class OutgoingFlows {
public:
  explicit OutgoingFlows(Messenger &rank) : rank_(rank) {}

  bool is_empty() const { return conversations_.empty(); }

  // If its conversation is open, makes the route that of the flow's next message. That message, or
  // a Cancel in its place, must then be sent before the lock is released. False if prepare() must
  // come first.
  bool try_number(Endpoint &from, Route &route);

  // The rest takes the locks itself, so the caller holds none but that of the main endpoint.
  void prepare(const Endpoint &from, const Route &route);
  // For the kinds Redirect and Ask.
  void accept(const Envelope &envelope, const Steering &steering);
  void close_all(Context context);

private:
  using Flow = OutgoingFlow;

  // Its envelope is its key in the index.
  struct alignas(cache_line) Conversation : MatchEntry {
    Conversation(const Address &receiver, const Envelope &message);
    Flow &flow(int tag) { return flows[flow_index(tag, flows.size())]; }

    std::vector<Flow> flows;
    std::uint32_t generation = 0;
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
  Conversations::iterator provide(const Address &receiver, const Envelope &message);
  void reshape(Conversations::iterator entry, std::uint16_t flows, bool is_answer);

  MatchTable index_;
  Messenger &rank_;
  Conversations conversations_;
  std::uint32_t last_generation_ = 0;
};

} // namespace weft
