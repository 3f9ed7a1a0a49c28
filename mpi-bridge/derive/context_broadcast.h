// Hands a fresh context down a binomial tree, for ranks that have no collectives in common yet.
#pragma once

#include "comm/group.h"
#include "p2p/operation.h"

#include <deque>
#include <functional>

namespace weft {

class ContextBroadcast : public Operation {
public:
  // The envelope under which the member with this rank sends; the same at all members.
  using Envelopes = std::function<Envelope(int sender)>;

  // `context` is written when the operation is done.
  ContextBroadcast(Endpoint &member, GroupRef group, const Envelopes &envelopes, Context &context);

  void start() override;
  bool advance() override;
  std::string describe() const override;

private:
  Endpoint &member_;
  GroupRef group_;
  int rank_;
  Envelope from_parent_;
  Envelope to_children_;
  Context &context_;
  Request receiving_;
  std::deque<Request> sending_;
  bool passed_on_ = false;
};

} // namespace weft
