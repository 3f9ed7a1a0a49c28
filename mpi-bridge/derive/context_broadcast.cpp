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
      own_(envelopes(rank_)), from_parent_(envelopes(rank_ & (rank_ - 1))), context_(context) {
  for (int step = 1; (rank_ & step) == 0 && step < group_->size() - rank_; step *= 2)
    children_.emplace_back(rank_ + step, envelopes(rank_ + step));
}

void ContextBroadcast::start() {
  for (const auto &[child, envelope] : children_)
    start_receive(messages_.emplace_back(member_), envelope, Buffer::of_bytes(nullptr, 0));
}

bool ContextBroadcast::advance() {
  while (std::ranges::all_of(messages_, &Request::is_complete)) {
    std::ranges::for_each(messages_, &Request::throw_if_failed);
    messages_.clear();
    if (stage_ == Stage::PassesOn)
      return true;
    if (stage_ == Stage::AwaitsChildren)
      ask_parent();
    else
      pass_on();
  }
  return false;
}

void ContextBroadcast::ask_parent() {
  stage_ = Stage::AwaitsParent;
  if (rank_ == 0) {
    context_ = fresh_context();
    return;
  }
  start_send(messages_.emplace_back(member_), {group_->members()[rank_ & (rank_ - 1)], own_},
             Buffer::of_bytes(nullptr, 0));
  start_receive(messages_.emplace_back(member_), from_parent_,
                Buffer::of_bytes(&context_, sizeof context_));
}

void ContextBroadcast::pass_on() {
  stage_ = Stage::PassesOn;
  for (const auto &[child, envelope] : children_)
    start_send(messages_.emplace_back(member_), {group_->members()[child], own_},
               Buffer::of_bytes(&context_, sizeof context_));
}

std::string ContextBroadcast::describe() const {
  return format("the making of a communicator of %d ranks", group_->size());
}

} // namespace weft
