#include "coll/patterns.h"
#include "coll/plan.h"
#include "coll/traffic.h"

namespace weft::coll {
namespace {

// The rank's input, packed. Results go straight to `output` if that is contiguous.
Partial begin_partial(Schedule &schedule, const Call &call, const Buffer *output) {
  const Buffer &input = call.send.base;
  schedule.set_reduction(call.reduction, *input.type);
  Partial partial{input.data(),
                  output != nullptr && output->is_contiguous() ? output->data() : nullptr,
                  static_cast<std::size_t>(input.count), call.reduction.item_size()};
  if (!input.is_contiguous()) {
    partial.value = partial.room = schedule.scratch(input.bytes());
    schedule.copy(partial.buffer(), input);
  }
  return partial;
}

void reduce_to(Patterns &tree, Partial &partial, int root) {
  tree.reduce(tree.inside_node(root), partial);
  if (tree.layout.node_count() > 1)
    tree.reduce(tree.between_nodes(root), partial);
}

// The first ranks of two groups trade their results.
void trade(Schedule &schedule, const Buffer &ours, const Buffer &theirs) {
  schedule.receive({0, true}, theirs);
  schedule.send({0, true}, ours);
  schedule.wait();
}

void plan_barrier(Patterns &tree, bool between_groups) {
  Partial empty{nullptr, nullptr, 0, 0};
  if (between_groups) {
    reduce_to(tree, empty, 0);
    if (tree.me == 0)
      trade(tree.schedule, empty.buffer(), empty.buffer());
    return tree.broadcast(empty.buffer(), 0);
  }
  tree.reduce(tree.inside_node(tree.node.first), empty);
  if (tree.leads_node())
    tree.barrier_between_nodes();
  tree.broadcast_inside_node(empty.buffer(), tree.node.first);
}

void plan_reduce(Patterns &tree, const Call &call) {
  const int root = tree.layout.position_of(call.root);
  const Buffer *output = tree.me == root ? &call.receive.base : nullptr;
  Partial partial = begin_partial(tree.schedule, call, output);
  reduce_to(tree, partial, root);
  if (output != nullptr)
    tree.schedule.copy(*output, partial.buffer());
}

void plan_reduce_between_groups(Patterns &tree, const Call &call) {
  if (call.root == MPI_ROOT)
    tree.schedule.receive({0, true}, call.receive.base);
  if (call.root < 0)
    return;
  Partial partial = begin_partial(tree.schedule, call, nullptr);
  reduce_to(tree, partial, 0);
  if (tree.me == 0)
    tree.schedule.send({call.root, true}, partial.buffer());
}

// Leaves the result with the first rank of each node.
void allreduce_to_leaders(Patterns &tree, Partial &partial) {
  tree.reduce(tree.inside_node(tree.node.first), partial);
  if (tree.leads_node() && tree.layout.node_count() > 1)
    tree.allreduce_between_nodes(partial);
}

void plan_allreduce(Patterns &tree, const Call &call, bool between_groups) {
  const Buffer &output = call.receive.base;
  Partial partial = begin_partial(tree.schedule, call, between_groups ? nullptr : &output);
  if (between_groups) {
    reduce_to(tree, partial, 0);
    if (tree.me == 0)
      trade(tree.schedule, partial.buffer(), output);
    return tree.broadcast(output, 0);
  }
  allreduce_to_leaders(tree, partial);
  if (tree.leads_node())
    tree.schedule.copy(output, partial.buffer());
  tree.broadcast_inside_node(output, tree.node.first);
}

void plan_reduce_scatter(Patterns &tree, const Call &call, bool between_groups) {
  Schedule &schedule = tree.schedule;
  Partial partial = begin_partial(schedule, call, nullptr);
  // The ranks that get their parts from the same one.
  const Range served = between_groups ? tree.layout.whole() : tree.node;
  if (between_groups)
    reduce_to(tree, partial, 0);
  else
    allreduce_to_leaders(tree, partial);
  if (tree.me != served.first)
    return schedule.receive(tree.peer_at(served.first), call.receive.base);
  if (between_groups) {
    const Buffer ours = partial.buffer();
    partial.value = schedule.scratch(partial.bytes());
    trade(schedule, ours, partial.buffer());
  }
  const IntegerArray &counts = call.receive.counts;
  for (MPI_Count rank = 0, at = 0; rank < tree.layout.size(); ++rank) {
    const MPI_Count items = counts.is_null() ? call.receive.base.count : counts[rank];
    const Buffer part = partial.buffer().slice(at, items * partial.item_size);
    at += part.count;
    const int position = tree.layout.position_of(rank);
    if (position == tree.me)
      schedule.copy(call.receive.base, part);
    else if (served.contains(position))
      schedule.send(tree.peer_at(position), part);
  }
}

// The totals of the subtrees go up. Then each subtree is told the total of all before it.
void plan_scan(Patterns &tree, const Call &call) {
  Schedule &schedule = tree.schedule;
  const Partial input = begin_partial(schedule, call, nullptr);
  const auto fresh = [&] {
    return Buffer::of_bytes(schedule.scratch(input.bytes()), input.bytes());
  };
  const auto join = [&](const Buffer &out, const Buffer &left, const Buffer &right) {
    schedule.combine(out.data(), left.data(), right.data(), input.items);
    return out;
  };
  const Links inside = tree.inside_node(0);
  const Links between = tree.between_nodes(0);
  const Links &upper = tree.leads_node() ? between : inside;
  const auto is_last = [&](const Range &range) { return range.end == tree.layout.size(); };

  std::vector<std::pair<Peer, Buffer>> before_child; // within this subtree
  Buffer total = input.buffer();
  for (const std::span<const Range> children : {inside.children(), between.children()}) {
    for (auto child = children.rbegin(); child != children.rend(); ++child) {
      before_child.emplace_back(tree.peer_at(child->first), total);
      if (is_last(*child))
        break;
      const Buffer theirs = fresh();
      schedule.receive(tree.peer_at(child->first), theirs);
      schedule.wait();
      total = join(theirs, total, theirs);
    }
  }
  Buffer result = input.buffer();
  Buffer before;
  if (upper.parent != Links::none) {
    if (!is_last(upper.subtree))
      schedule.send(tree.peer_at(upper.parent), total);
    schedule.receive(tree.peer_at(upper.parent), before = fresh());
    schedule.wait();
    // The first entry is the input itself, and so becomes the inclusive result.
    if (call.kind == Kind::Scan || !before_child.empty())
      result = join(fresh(), before, result);
    for (auto &[child, sum] : before_child)
      sum = sum.address == input.value ? result : join(sum, before, sum);
  }
  for (auto entry = before_child.rbegin(); entry != before_child.rend(); ++entry)
    schedule.send(entry->first, entry->second);
  schedule.wait();
  if (call.kind == Kind::Scan || tree.me != 0)
    schedule.copy(call.receive.base, call.kind == Kind::Scan ? result : before);
}

} // namespace

void plan_reduction(Schedule &schedule, State &state, const Call &call) {
  const bool scans = call.kind == Kind::Scan || call.kind == Kind::Exscan;
  const bool between_groups = spans_two_groups(state.comm, call);
  Patterns tree(schedule, scans ? state.by_rank() : state.seat_for(call.reduction));
  switch (call.kind) {
  case Kind::Barrier:
    return plan_barrier(tree, between_groups);
  case Kind::Reduce:
    return between_groups ? plan_reduce_between_groups(tree, call) : plan_reduce(tree, call);
  case Kind::Allreduce:
    return plan_allreduce(tree, call, between_groups);
  case Kind::ReduceScatter:
  case Kind::ReduceScatterBlock:
    return plan_reduce_scatter(tree, call, between_groups);
  default:
    return plan_scan(tree, call);
  }
}

void plan_small_reduce(Schedule &schedule, State &state, const Call &call) {
  Patterns tree(schedule, state.by_process);
  plan_reduce(tree, call);
  const Links links = tree.inside_node(tree.layout.position_of(call.root));
  for (const Range &child : links.children())
    schedule.answer_if_asked(tree.peer_at(child.first));
}

} // namespace weft::coll
