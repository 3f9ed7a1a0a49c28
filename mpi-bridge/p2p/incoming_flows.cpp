// Takes each packet to the endpoint that matches it, in the order of its flow.
#include "p2p/incoming_flows.h"

#include "p2p/operation.h"
#include "p2p/progress.h"
#include "p2p/receive.h"

namespace weft {
namespace {

// A flow's numbers keep its order, so a packet may take any way to its endpoint.
void forward(Endpoint &to, const Header &header, const std::byte *payload, std::size_t size) {
  count(Counter::forwarded_messages);
  const auto *const packet = new StoredPacket(header, payload, size);
  to.inbox.push({{}, sizeof(void *), PacketKind::Forwarded, 0, 0, 0},
                static_cast<const void *>(&packet));
  to.ask_for_watch();
}

} // namespace

StoredPacket::StoredPacket(const Header &original, const std::byte *bytes, std::size_t size)
    : header(original), payload(bytes, bytes + size) {
  if (header.kind != PacketKind::Pipelined)
    return;
  const std::size_t prefix = size - sizeof(Pipeline);
  const auto &pipeline = *reinterpret_cast<const Pipeline *>(bytes + prefix);
  header.kind = PacketKind::Eager;
  payload.resize(prefix + pipeline.size());
  pipeline.read([&](const std::byte *piece, std::size_t offset, std::size_t length) {
    std::memcpy(&payload[prefix + offset], piece, length);
  });
}

// Waits for the last messages before a Reshape, which may be on their way to any endpoint.
class IncomingFlows::Settling final : public Operation {
public:
  Settling(IncomingFlows &flows, const Envelope &envelope) : flows_(flows), envelope_(envelope) {}

  bool advance() override {
    flows_.rank_.for_each_endpoint([](Endpoint &endpoint) { progress_alone(endpoint); });
    return flows_.try_settle(envelope_);
  }
  std::string describe() const override { return "messages that are on their way"; }
  bool needs_polling() const override { return true; }

private:
  IncomingFlows &flows_;
  Envelope envelope_;
};

auto IncomingFlows::find_scope(Context context) -> Scope * {
  const auto found = scopes_.find(context);
  return found != scopes_.end() ? &found->second : nullptr;
}

auto IncomingFlows::provide_scope(Context context) -> Scope & {
  const auto [entry, is_new] = scopes_.try_emplace(context);
  if (is_new)
    entry->second.owner = &rank_.main;
  return entry->second;
}

auto IncomingFlows::provide(const Envelope &envelope, const Address &sender) -> Conversation & {
  if (Conversation *const known = find(envelope))
    return *known;
  Scope &scope = provide_scope(envelope.context);
  std::vector<Flow> flows(1);
  flows[0].owner = scope.owner;
  Conversation &conversation = scope.conversations[envelope.source];
  conversation.envelope = {envelope.context, envelope.source, 0};
  conversation.flows = std::move(flows);
  conversation.sender = sender;
  index_.add(conversation);
  return conversation;
}

Endpoint *IncomingFlows::owner_of(const Envelope &pattern) {
  if (Conversation *const conversation = find(pattern)) {
    if (pattern.tag != MPI_ANY_TAG)
      return conversation->flow(pattern.tag).owner;
    return conversation->may_be_split() ? nullptr : conversation->flows[0].owner;
  }
  const Scope *const scope = find_scope(pattern.context);
  if (scope == nullptr)
    return &rank_.main;
  return scope->is_split && pattern.source == MPI_ANY_SOURCE ? nullptr : scope->owner;
}

IncomingFlow *IncomingFlows::look_up_own_flow(Endpoint &endpoint, const Envelope pattern) {
  Conversation *const conversation = find(pattern);
  if (conversation == nullptr || (pattern.tag == MPI_ANY_TAG && conversation->may_be_split()))
    return nullptr;
  Flow &flow = conversation->flow(pattern.tag);
  if (flow.owner != &endpoint)
    return nullptr;
  endpoint.recent.incoming = {pattern, &flow};
  return &flow;
}

void IncomingFlows::route(Endpoint &at, const Header &header, const std::byte *payload) {
  if (header.sequenced != 0) [[likely]]
    return route_numbered(at, header, payload, header.size);
  WEFT_ASSERT(&at == &rank_.main);
  route_unnumbered(header, payload, header.size);
}

void IncomingFlows::take_forwarded(Endpoint &at, const std::byte *payload) {
  const std::unique_ptr<const StoredPacket> packet(
      static_cast<const StoredPacket *>(load_as<const void *>(payload)));
  route_numbered(at, packet->header, packet->payload.data(), packet->payload.size());
}

void IncomingFlows::route_unnumbered(const Header &header, const std::byte *payload,
                                     std::size_t size) {
  const Envelope envelope = header.envelope;
  Conversation *conversation = find(envelope);
  if (conversation != nullptr && conversation->is_reshaping)
    return park(header, payload, size);
  if (header.kind == PacketKind::Steering)
    return begin_reshape(envelope, load_as<Steering>(payload));
  Endpoint &owner = *owner_of(envelope);
  {
    const ObjectSection section(owner.lock);
    match_packet(owner, header, payload, size, 0);
  }
  if (&owner == &rank_.main)
    return;
  count(Counter::forwarded_messages);
  owner.wake();
  if (conversation == nullptr) {
    const ExclusiveSection section(rank_);
    conversation = &provide(envelope, find_scope(envelope.context)->senders(envelope.source));
  }
  redirect(*conversation, envelope.tag);
}

void IncomingFlows::route_numbered(Endpoint &at, const Header &header, const std::byte *payload,
                                   std::size_t size) {
  const auto serial = load_as<Serial>(payload);
  Conversation *const conversation = find(header.envelope);
  if (conversation == nullptr ||
      conversation->flow(header.envelope.tag).generation != serial.generation) [[unlikely]]
    return &at == &rank_.main ? park(header, payload, size)
                              : forward(rank_.main, header, payload, size);
  Flow &flow = conversation->flow(header.envelope.tag);
  if (flow.owner != &at) [[unlikely]] {
    redirect(*conversation, header.envelope.tag);
    return forward(*flow.owner, header, payload, size);
  }
  if (serial.number != flow.next_number()) [[unlikely]] {
    count(Counter::out_of_sequence_messages);
    flow.early.try_emplace(serial.number, header, payload, size);
    if (flow.early.size() == 1 && gaps_++ == 0)
      at.ask_for_watch();
    return;
  }
  take_in_turn(flow, header, payload, size);
  while (!flow.early.empty()) [[unlikely]] {
    const auto next = flow.early.extract(flow.next_number());
    if (!next)
      break;
    if (flow.early.empty())
      --gaps_;
    take_in_turn(flow, next.mapped().header, next.mapped().payload.data(),
                 next.mapped().payload.size());
  }
}

WEFT_INLINE void IncomingFlows::take_in_turn(Flow &flow, const Header &header,
                                             const std::byte *payload, std::size_t size) {
  flow.admit(load_as<Serial>(payload));
  match_packet(*flow.owner, header, payload + sizeof(Serial), size - sizeof(Serial),
               flow.last_time);
}

void IncomingFlows::redirect(Conversation &conversation, int tag) {
  Flow &flow = conversation.flow(tag);
  const Envelope &key = conversation.envelope;
  // A Redirect would open what the end of the communicator has closed.
  if (flow.is_redirected.load(std::memory_order_relaxed) || !find_scope(key.context)->senders ||
      flow.is_redirected.exchange(true, std::memory_order_relaxed))
    return;
  send_steering(rank_, conversation.sender, {key.context, key.source, tag},
                {.kind = Steering::Kind::Redirect,
                 .flows = static_cast<std::uint16_t>(conversation.flows.size()),
                 .mailbox = flow.owner->address.mailbox});
}

void IncomingFlows::park(const Header &header, const std::byte *payload, std::size_t size) {
  parked_[{header.envelope.context, header.envelope.source}].emplace_back(header, payload, size);
}

void IncomingFlows::begin_reshape(const Envelope &envelope, const Steering &reshape) {
  const ExclusiveSection section(rank_);
  Conversation &conversation = provide(envelope, reshape.from);
  conversation.is_reshaping = true;
  conversation.reshape = reshape;
  if (!try_settle(envelope))
    submit_detached(rank_.main, std::make_unique<Settling>(*this, envelope));
}

bool IncomingFlows::try_settle(const Envelope &envelope) {
  Conversation &conversation = *find(envelope);
  const Steering reshape = conversation.reshape;
  std::uint32_t matched = 0;
  for (const Flow &flow : conversation.flows)
    matched += flow.next_number();
  if (matched != reshape.sent)
    return false;
  apply_reshape(conversation, reshape);
  if (auto parked = parked_.extract({envelope.context, envelope.source})) {
    for (const auto &[header, payload] : parked.mapped())
      if (header.sequenced != 0)
        route_numbered(rank_.main, header, payload.data(), payload.size());
      else
        route_unnumbered(header, payload.data(), payload.size());
  }
  return true;
}

void IncomingFlows::apply_reshape(Conversation &conversation, const Steering &reshape) {
  const ExclusiveSection section(rank_);
  const Envelope key = conversation.envelope;
  Scope &scope = *find_scope(key.context);
  std::vector<Flow> flows(std::max<std::size_t>(reshape.flows, 1));
  Endpoint &heir = *conversation.flows[0].owner;
  for (Flow &flow : flows) {
    flow.owner = &heir;
    flow.generation = reshape.generation;
  }
  const bool was_split = conversation.is_split();
  if (was_split || flows.size() != 1)
    restore_order(conversation, heir);
  // The first flow's patience is also that of the whole.
  flows[0].patience = conversation.flows[0].patience;
  flows[0].is_used_by_owner = conversation.flows[0].is_used_by_owner;
  split_conversations_ -= conversation.may_be_split() ? 1 : 0;
  conversation.flows = std::move(flows);
  conversation.is_reshaping = false;
  if (reshape.is_answer) {
    conversation.has_asked_for_split = false;
    --conversation.unanswered;
    --scope.unanswered;
  }
  split_conversations_ += conversation.may_be_split() ? 1 : 0;
  if (was_split)
    rehome(key.context);
  if (reshape.flows != 0 || conversation.unanswered != 0 || scope.senders)
    return;
  index_.remove(conversation);
  scope.conversations.erase(key.source);
  if (scope.conversations.empty())
    scopes_.erase(key.context);
}

} // namespace weft
