// The barrier, and the reductions that move whole buffers along the tree.

#include "coll/algorithms.h"
#include "coll/patterns.h"

namespace weft::coll {
namespace {

std::size_t items_before(const Call &call, int rank) {
  if (call.parts.is_null())
    return rank * call.receive.base.count;
  std::size_t items = 0;
  for (int other = 0; other < rank; ++other)
    items += call.parts[other];
  return items;
}

} // namespace

// Its messages have a length that others rarely have, so that meeting another collective fails.
void barrier_doubling(const Plan &plan) {
  static constexpr std::array<std::byte, barrier_size> token{};
  Partial partial{token.data(), nullptr, 1, token.size(), nullptr};
  allreduce_by_doubling(plan, partial);
}

void empty_allreduce(const Plan &plan) {
  Partial empty{};
  allreduce_by_doubling(plan, empty);
}

void allreduce_doubling(const Plan &plan) {
  const Buffer &output = plan.call.receive.base;
  Partial partial = Partial::of_input(plan, &output);
  allreduce_by_doubling(plan, partial);
  if (partial.value != output.data() || !output.is_contiguous()) [[unlikely]]
    plan.schedule.copy(output, partial.buffer());
}

void reduce_binomial(const Plan &plan) {
  const Tree tree = plan.tree(plan.root());
  const Buffer *const output = tree.has_parent() ? nullptr : &plan.call.receive.base;
  Partial partial = Partial::of_input(plan, output);
  reduce_up(plan, tree, partial);
  if (output != nullptr)
    plan.schedule.copy(*output, partial.buffer());
}

void reduce_scatter_doubling(const Plan &plan) {
  const Buffer &output = plan.call.receive.base;
  Partial partial = Partial::of_input(plan);
  allreduce_by_doubling(plan, partial);
  plan.schedule.copy(output,
                     segment_of(partial.buffer(),
                                items_before(plan.call, plan.comm().rank) * partial.item_size,
                                output.bytes()));
}

// Each rank gets its block of every input in one step, and joins them to its own from the inside
// out.
void reduce_scatter_linear(const Plan &plan) {
  const Call &call = plan.call;
  const Buffer &output = call.receive.base;
  const int me = plan.at.me;
  const int size = plan.hierarchy().size();
  Partial partial = Partial::of_input(plan);
  const Buffer input = partial.buffer();
  const auto block_for = [&](int position) {
    const int rank = plan.hierarchy().rank_at(position);
    return segment_of(input, items_before(call, rank) * partial.item_size,
                      call.part_of(rank) * partial.item_size);
  };
  partial.value = block_for(me).data();
  partial.items = output.count;
  // In place, the result belongs where the first block still lies.
  partial.room =
      output.is_contiguous() && output.address != call.send.base.address ? output.data() : nullptr;
  const int nearest = me == 0 ? 1 : me - 1;
  std::array<std::byte *, most_of_few_ranks> blocks{};
  for (int other = 0; other < size; ++other) {
    if (other != me)
      plan.send(other, block_for(other));
    if (other != me && other != nearest) {
      blocks[other] = plan.schedule.scratch(partial.bytes());
      plan.receive(other, Buffer::of_bytes(blocks[other], partial.bytes()));
    }
  }
  if (nearest < size)
    take_in(plan, nearest, partial);
  for (int left = me - 2; left >= 0; --left)
    plan.schedule.combine(call.reduction, partial.room, blocks[left], partial.room, partial.items);
  for (int right = std::max(me, nearest) + 1; right < size; ++right)
    plan.schedule.combine(call.reduction, partial.room, partial.room, blocks[right], partial.items);
  plan.schedule.copy(output, partial.buffer());
}

void scan_binomial(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Call &call = plan.call;
  const Partial input = Partial::of_input(plan);
  const Tree tree = plan.tree(0);
  const std::span<const Range> children = tree.children();
  const auto packed = [&](const std::byte *data) { return Buffer::of_bytes(data, input.bytes()); };
  const auto join = [&](std::byte *out, const std::byte *left, const std::byte *right) {
    schedule.combine(call.reduction, out, left, right, input.items);
    return out;
  };
  // No rank needs the total of a subtree that ends the line.
  const auto is_last = [&](const Range &range) { return range.end == plan.hierarchy().size(); };

  std::array<const std::byte *, Tree::most_children> before_child; // within this subtree
  const std::byte *total = input.value;
  for (std::size_t index = children.size(); index-- > 0;) {
    before_child[index] = total;
    if (is_last(children[index]))
      break;
    std::byte *const theirs = schedule.scratch(input.bytes());
    plan.receive(children[index].first, packed(theirs));
    plan.wait();
    total = join(theirs, total, theirs);
  }

  const bool is_inclusive = call.kind == Kind::Scan;
  const std::byte *result = input.value;
  if (tree.has_parent()) {
    const Buffer &output = call.receive.base;
    if (!is_last(tree.subtree))
      plan.send(tree.parent, packed(total));
    std::byte *const before = output.is_contiguous() && output.data() != input.value
                                  ? output.data()
                                  : schedule.scratch(input.bytes());
    plan.receive(tree.parent, packed(before));
    plan.wait();
    for (std::size_t index = 0; index < children.size(); ++index)
      before_child[index] = join(schedule.scratch(input.bytes()), before, before_child[index]);
    result = is_inclusive ? join(before, before, input.value) : before;
  }
  for (std::size_t index = 0; index < children.size(); ++index)
    plan.send(children[index].first, packed(before_child[index]));
  if (is_inclusive || tree.has_parent())
    schedule.copy(call.receive.base, packed(result));
}

} // namespace weft::coll
