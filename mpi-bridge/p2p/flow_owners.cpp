// Gives each flow to the thread that receives it, with what is queued for it.
#include "p2p/incoming_flows.h"
#include "p2p/progress.h"
#include "p2p/receive.h"

namespace weft {
namespace {

// A merge waits for the sender, so one wildcard outweighs this many uses by competing threads.
constexpr std::uint32_t patience_after_merge = 1 << 14;
// A split conversation takes 64 KiB on either side.
constexpr int most_split_conversations = 256;

// Whether a receive that is posted there would reach across the split that is being considered.
bool has_wildcard(const Endpoint &endpoint, Context context, int source) {
  bool found = false;
  endpoint.matcher.for_each_receive([&](const MatchEntry &receive) {
    const Envelope &pattern = receive.envelope;
    found |= pattern.context == context && pattern.source == source &&
             (source == MPI_ANY_SOURCE || pattern.tag == MPI_ANY_TAG);
  });
  return found;
}

} // namespace

void IncomingFlow::give_to(Endpoint &endpoint) {
  if (std::exchange(owner, &endpoint) == &endpoint)
    return;
  is_used_by_owner = false;
  is_redirected = false;
}

Endpoint &IncomingFlows::find_owner(Endpoint &own, const Envelope &pattern,
                                    const AddressBook &senders) {
  count(Counter::receives_at_other_endpoints);
  for (Backoff backoff;;) {
    bool is_merging = false;
    {
      const ObjectSection section(own.lock);
      Endpoint *const owner = owner_of(pattern);
      if (owner == &own || (owner != nullptr && (!senders || !is_change_due(own, pattern))))
        return *owner;
      is_merging = owner == nullptr && find_scope(pattern.context)->unanswered != 0;
    }
    if (is_merging) {
      const CallPause pause;
      if (!progress(rank_.main) && !progress_elsewhere())
        backoff.pause();
      continue;
    }
    const ExclusiveSection section(rank_);
    if (owner_of(pattern) == nullptr)
      merge_for(own, pattern);
    else if (senders && owner_of(pattern) != &own)
      change_for(own, pattern, senders);
    rehome(pattern.context);
    if (Endpoint *const owner = owner_of(pattern))
      return *owner;
  }
}

bool IncomingFlows::is_change_due(Endpoint &own, const Envelope &pattern) {
  Scope *const scope = find_scope(pattern.context);
  if (scope != nullptr && !scope->is_split)
    return scope->note_foreign_use();
  Conversation *const conversation = find(pattern);
  if (conversation == nullptr)
    return ++own.unclaimed_receives % Claim::least_patience == 0;
  if (!conversation->is_split())
    return conversation->unanswered == 0 && conversation->flows[0].note_foreign_use();
  // There is no finer split, so moving pays only if one thread does most of the receiving.
  Flow &flow = conversation->flow(pattern.tag);
  if (flow.last_foreign_user.exchange(&own, std::memory_order_relaxed) != &own)
    flow.pressure.store(0, std::memory_order_relaxed);
  return flow.note_foreign_use();
}

void IncomingFlows::change_for(Endpoint &own, const Envelope &pattern, const AddressBook &senders) {
  const auto competes_with = [&](const Claim &claim, int wildcard_source) {
    return &own != &rank_.main && claim.owner != &rank_.main &&
           !has_wildcard(*claim.owner, pattern.context, wildcard_source);
  };
  Scope &scope = provide_scope(pattern.context);
  scope.senders = senders;
  if (!scope.is_split) {
    scope.note_change();
    scope.is_split = pattern.source != MPI_ANY_SOURCE && competes_with(scope, MPI_ANY_SOURCE);
    if (!scope.is_split)
      return give_scope(scope, own);
  }
  Conversation &conversation = provide(pattern, senders(pattern.source));
  // Many threads may have found a change due at once, and each would double the patience.
  if (conversation.has_asked_for_split)
    return;
  Flow &flow = conversation.flow(pattern.tag);
  flow.note_change();
  if (conversation.is_split() || conversation.unanswered != 0 || pattern.tag == MPI_ANY_TAG ||
      !flow.is_used_by_owner || split_conversations_ == most_split_conversations ||
      !competes_with(flow, pattern.source))
    return flow.give_to(own);
  conversation.has_asked_for_split = true;
  ++split_conversations_;
  ask(conversation, tag_classes);
}

// A merge of tags has to wait for the senders to answer.
void IncomingFlows::merge_for(Endpoint &own, const Envelope &pattern) {
  Scope &scope = *find_scope(pattern.context);
  if (scope.unanswered != 0)
    return;
  for (auto &[source, conversation] : scope.conversations)
    if (conversation.is_split() && (pattern.source == source || pattern.source == MPI_ANY_SOURCE)) {
      conversation.flows[0].note_change(patience_after_merge);
      ask(conversation, 1);
    }
  if (scope.unanswered != 0)
    return;
  scope.is_split = false;
  scope.note_change(patience_after_merge);
  give_scope(scope, scope.senders ? own : rank_.main);
}

void IncomingFlows::give_scope(Scope &scope, Endpoint &endpoint) {
  scope.owner = &endpoint;
  for (auto &[source, conversation] : scope.conversations)
    for (Flow &flow : conversation.flows)
      flow.give_to(endpoint);
}

void IncomingFlows::ask(Conversation &conversation, std::uint16_t flows) {
  ++conversation.unanswered;
  ++find_scope(conversation.envelope.context)->unanswered;
  send_steering(rank_, conversation.sender, conversation.envelope,
                {.kind = Steering::Kind::Ask, .flows = flows});
}

void IncomingFlows::forget(Context context) {
  const ObjectSection main_section(rank_.lock);
  Scope *const scope = find_scope(context);
  if (scope == nullptr)
    return;
  const ExclusiveSection section(rank_);
  scope->senders = nullptr;
  give_scope(*scope, rank_.main);
  rehome(context);
  for (auto &[source, conversation] : scope->conversations)
    ask(conversation, 0);
  if (scope->conversations.empty())
    scopes_.erase(context);
}

// Lines the conversation's unexpected messages up at one endpoint, and gives them times below any
// that a clock can show.
void IncomingFlows::restore_order(const Conversation &conversation, Endpoint &heir) {
  const Envelope all{conversation.envelope.context, conversation.envelope.source, MPI_ANY_TAG};
  std::vector<std::pair<UnexpectedMessage *, Endpoint *>> messages;
  rank_.for_each_endpoint([&](Endpoint &endpoint) {
    for (MatchEntry *each = endpoint.matcher.oldest_message(); each != nullptr; each = each->next)
      if (matches(all, each->envelope))
        messages.emplace_back(static_cast<UnexpectedMessage *>(each), &endpoint);
  });
  if (conversation.is_split()) {
    std::ranges::stable_sort(messages, {}, [](const auto &each) { return each.first->order; });
    for (const auto &[message, endpoint] : messages)
      move_message(*message, *endpoint, heir);
  }
  for (std::uint64_t time = 0; const auto &[message, endpoint] : messages)
    message->order = ++time;
}

// Moves each queued receive and message to its present owner. Those that can compete for a match
// come from one endpoint, and keep their order.
void IncomingFlows::rehome(Context context) {
  rank_.for_each_endpoint([&](Endpoint &from) {
    const auto is_astray = [&](const MatchEntry &entry) {
      return entry.envelope.context == context && owner_of(entry.envelope) != &from;
    };
    for (MatchEntry *next = from.matcher.oldest_message(); next != nullptr;)
      if (MatchEntry &message = *std::exchange(next, next->next); is_astray(message))
        move_message(static_cast<UnexpectedMessage &>(message), from, *owner_of(message.envelope));
    std::vector<MatchEntry *> receives;
    from.matcher.for_each_receive([&](MatchEntry &receive) {
      if (is_astray(receive))
        receives.push_back(&receive);
    });
    std::ranges::sort(receives, {}, &MatchEntry::order);
    for (MatchEntry *const receive : receives)
      move_receive(static_cast<Request &>(*receive), *owner_of(receive->envelope));
  });
}

} // namespace weft
