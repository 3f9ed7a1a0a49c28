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
    : MatchEntry{key_of(message.context, receiver)}, receiver(receiver), source(message.source) {}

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

bool OutgoingFlows::try_number(Endpoint &from, Route &route) {
  Conversation *const conversation = find(route);
  if (conversation == nullptr)
    return !from.leaves_main_channel || shm::mailbox_at(route.to) != nullptr ||
           (route.may_overtake && settings.vci_policy == VciPolicy::RoundRobin);
  Flow &flow = conversation->flow(route.envelope.tag);
  if (!flow.try_join(from))
    return false;
  const CausalClock *const clock = conversation->flows.size() == 1 ? nullptr : &process_clock();
  // The time comes first; IncomingFlow::admit() relies on that.
  route.serial = {clock != nullptr ? clock->read() : 0, conversation->generation,
                  flow.take_number()};
  if (Mailbox *const mailbox = shm::mailbox_at(route.to.process, flow.mailbox);
      mailbox != nullptr && !flow.is_shared)
    from.recent.outgoing = {route.envelope, route.to.identity(),     mailbox, &flow.sent,
                            clock,          conversation->generation};
  route.main_mailbox = std::exchange(route.to.mailbox, flow.mailbox);
  return true;
}

void OutgoingFlows::prepare(const Endpoint &from, const Route &route) {
  const ExclusiveSection section(rank_);
  Conversation *const conversation = find(route);
  if (conversation == nullptr)
    return reshape(provide(route.to, route.envelope), 1, false);
  conversation->flow(route.envelope.tag).share_with(from);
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
    entry->second.flow(envelope.tag).mailbox = steering.mailbox;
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
