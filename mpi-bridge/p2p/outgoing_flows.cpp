#include "p2p/outgoing_flows.h"

#include "p2p/messenger.h"

namespace weft {
namespace {

const CausalClock &process_clock() {
  static const CausalClock clock;
  return clock;
}

} // namespace

OutgoingFlows::Conversation::Conversation(const Address &receiver, const Envelope &message)
    : MatchEntry{key_of(message.context, receiver)}, clock(process_clock()), receiver(receiver),
      source(message.source) {}

auto OutgoingFlows::provide(const Address &receiver, const Envelope &message)
    -> Conversations::iterator {
  const auto [entry, is_new] =
      conversations_.try_emplace({message.context, receiver.identity()}, receiver, message);
  if (is_new)
    index_.add(entry->second);
  return entry;
}

void OutgoingFlows::reshape(Conversations::iterator entry, std::uint16_t flows, bool is_answer) {
  Conversation &conversation = entry->second;
  std::uint32_t sent = 0;
  for (const Flow &flow : conversation.flows)
    sent += flow.sent.load(std::memory_order_relaxed);
  conversation.flows = std::vector<Flow>(flows);
  for (Flow &flow : conversation.flows)
    flow.mailbox = conversation.receiver.mailbox;
  last_generation_ = std::max(last_generation_ + 1, 1U);
  conversation.generation = flows != 0 ? last_generation_ : 0;
  send_steering(rank_, conversation.receiver, {entry->first.first, conversation.source, 0},
                {.kind = Steering::Kind::Reshape,
                 .is_answer = is_answer,
                 .flows = flows,
                 .sent = sent,
                 .generation = conversation.generation});
  if (flows == 0) {
    index_.remove(conversation);
    conversations_.erase(entry);
  }
}

bool OutgoingFlows::needs_opening(Address to, bool may_overtake) {
  return shm::mailbox_at(to) == nullptr &&
         !(may_overtake && settings.vci_policy == VciPolicy::RoundRobin);
}

void OutgoingFlows::prepare(const Endpoint &from, const Route &route) {
  const ExclusiveSection section(rank_);
  Conversation *const conversation = find(route);
  if (conversation == nullptr)
    return reshape(provide(route.to, route.envelope), 1, false);
  Flow &flow = conversation->flows[flow_index(route.envelope.tag, conversation->flows.size())];
  if (flow.only_sender != nullptr && flow.only_sender != &from) {
    flow.only_sender = nullptr;
    flow.is_shared = true;
  }
}

void OutgoingFlows::accept(const Envelope &envelope, const Steering &steering) {
  const ExclusiveSection section(rank_);
  const auto entry = provide(steering.from, envelope);
  if (steering.kind == Steering::Kind::Ask)
    return reshape(entry, steering.flows, true);
  std::vector<Flow> &flows = entry->second.flows;
  if (flows.empty())
    reshape(entry, 1, false);
  if (flows.size() == steering.flows)
    flows[flow_index(envelope.tag, flows.size())].mailbox = steering.mailbox;
}

void OutgoingFlows::close_all(Context context) {
  const auto first = [&] { return conversations_.lower_bound({context, 0}); };
  const auto is_any_open = [&] {
    return first() != conversations_.end() && first()->first.first == context;
  };
  const ObjectSection main_section(rank_.lock);
  if (!is_any_open())
    return;
  const ExclusiveSection section(rank_);
  while (is_any_open())
    reshape(first(), 0, false);
}

} // namespace weft
