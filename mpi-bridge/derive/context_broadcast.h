// Hands a fresh context down a binomial tree, for ranks that have no collectives in common yet.
// Empty messages go up the tree first, so that no rank has the context before all have started.
#pragma once

#include "comm/group.h"
#include "p2p/operation.h"

#include <deque>
#include <functional>
#include <vector>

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
  enum class Stage : std::uint8_t { AwaitsChildren, AwaitsParent, PassesOn };

  void ask_parent();
  void pass_on();

  Endpoint &member_;
  GroupRef group_;
  int rank_;
  Envelope own_;
  Envelope from_parent_;
  std::vector<std::pair<int, Envelope>> children_; // with their ranks
  Context &context_;
  Stage stage_ = Stage::AwaitsChildren;
  std::deque<Request> messages_; // of this stage
};

} // namespace weft
