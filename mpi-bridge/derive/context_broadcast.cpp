#include "derive/context_broadcast.h"

#include "comm/context.h"
#include "p2p/endpoint.h"
#include "p2p/receive.h"
#include "p2p/send.h"

#include <algorithm>

namespace weft {

// A rank's parent is that rank without its lowest set bit.
ContextBroadcast::ContextBroadcast(Endpoint &member, GroupRef group, const Envelopes &envelopes,
                                   Context &context)
    : member_(member), group_(std::move(group)), rank_(group_->rank_of(member.address)),
      from_parent_(envelopes(rank_ & (rank_ - 1))), to_children_(envelopes(rank_)),
      context_(context), receiving_(member) {}

void ContextBroadcast::start() {
  if (rank_ == 0)
    context_ = fresh_context();
  else
    start_receive(receiving_, from_parent_, Buffer::of_bytes(&context_, sizeof context_));
}

bool ContextBroadcast::advance() {
  if (!receiving_.is_complete())
    return false;
  if (!std::exchange(passed_on_, true)) {
    receiving_.throw_if_failed();
    for (int step = 1; (rank_ & step) == 0 && step < group_->size() - rank_; step *= 2)
      start_send(sending_.emplace_back(member_), {group_->members()[rank_ + step], to_children_},
                 Buffer::of_bytes(&context_, sizeof context_));
  }
  return std::ranges::all_of(sending_, &Request::is_complete);
}

std::string ContextBroadcast::describe() const {
  return format("the making of a communicator of %d ranks", group_->size());
}

} // namespace weft
