#include "coll/handshake.h"

namespace weft::coll {
namespace {

void turn_to_long_data(const Plan &plan) {
  plan.schedule.then_unless_failed([plan] { plan.choice.for_long_data(plan); });
}

// A rank that has failed, as one with short data has if it was asked, answers with a refusal.
void answer_children(const Plan &plan) {
  const Tree tree = plan.tree(plan.root());
  for (const Range &child : tree.children())
    if (plan.has_signal_from(child.first))
      plan.send(child.first, nothing());
}

void ask_root(const Plan &plan) {
  const Tree tree = plan.tree(plan.root());
  for (const Range &child : tree.children())
    plan.receive(child.first, nothing(), Length::ExactOrSignal);
  plan.wait();
  plan.schedule.then([plan, parent = tree.parent] {
    if (parent == Tree::none)
      return;
    const bool asks = !plan.schedule.has_failed();
    plan.send(parent, nothing());
    if (asks)
      plan.receive(parent, nothing());
    plan.wait();
  });
  plan.schedule.then([plan] { answer_children(plan); });
}

} // namespace

void plan_with_handshake(const Plan &plan) {
  const bool is_long = plan.choice.is_long(plan.bytes);
  switch (plan.choice.handshake) {
  case Handshake::InAlgorithm:
    return plan.choice.for_long_data(plan);
  case Handshake::EmptyRun:
    plan.choice.empty_run(plan);
    return turn_to_long_data(plan);
  case Handshake::AskRoot:
    if (is_long) {
      ask_root(plan);
      return turn_to_long_data(plan);
    }
    plan.choice.algorithm(plan);
    if (plan.schedule.may_have_failed())
      plan.schedule.then([plan] {
        if (plan.schedule.has_failed())
          answer_children(plan);
      });
    return;
  default:
    compare_among_all(plan, plan.bytes, "counts or datatypes");
    plan.schedule.then_unless_failed(
        [plan, is_long] { (is_long ? plan.choice.for_long_data : plan.choice.algorithm)(plan); });
  }
}

void compare_among_all(const Plan &plan, std::uint64_t value, const char *what) {
  // A bit is set in both words if it differs between any two ranks.
  auto &words = *plan.schedule.make(std::array{value, ~value});
  allreduce_words(plan, words, WordOperator::Or);
  plan.schedule.act([&words, what] {
    if ((words[0] & words[1]) != 0)
      fail(MPI_ERR_TRUNCATE, "the %s of the ranks disagree; WEFT_CHECK=1 names both sides", what);
  });
}

void announce_long_data(const Plan &plan) {
  const Tree tree = plan.tree(plan.root());
  for (const Range &child : tree.children())
    plan.send(child.first, nothing());
  const std::size_t *const size = plan.schedule.make(plan.bytes);
  pass_down(plan, tree, Buffer::of_bytes(size, sizeof *size));
  plan.schedule.then([plan, size] {
    plan.choice.for_long_data({plan.schedule, plan.at, plan.call, plan.choice, *size});
  });
}

} // namespace weft::coll
