// Broadcasts, and the scatter and gather along the same tree.

#include "coll/algorithms.h"
#include "coll/handshake.h"

namespace weft::coll {
namespace {

// Up to 2^3 ranks of a node share its part in a long broadcast.
constexpr int bcast_lane_bits = 3;

// Moves one segment for each lane. Between nodes the tree is binary, so that a node sends the data
// twice however many there are.
void bcast_segments(const Plan &plan, const Hypercube &cube, const Buffer &segments) {
  const Level &nodes = plan.hierarchy().nodes();
  const int lanes = 1 << cube.lane_bits;
  const int lane = cube.corner & (lanes - 1);
  const bool leads_lane = plan.at.me == cube.lane.first;
  const int node = nodes.index_at(plan.at.me);
  const int top = nodes.index_at(plan.root());
  const int index = (node - top + nodes.count()) % nodes.count();
  const auto same_lane_at = [&](int other) {
    return cube.position_in((top + other) % nodes.count(), lane);
  };
  const std::size_t share = (segments.bytes() + lanes - 1) / lanes;
  const auto share_of = [&](int any_lane) { return segment_of(segments, any_lane * share, share); };
  const Tree tree = plan.at.tree(plan.at.node, plan.root());

  if (index == 0) {
    pass_down(plan, tree, segments);
  } else if (leads_lane) {
    plan.receive(same_lane_at((index - 1) / 2), share_of(lane));
    plan.wait();
  }
  for (const int child : {2 * index + 1, 2 * index + 2})
    if (leads_lane && child < nodes.count())
      plan.send(same_lane_at(child), share_of(lane));
  if (index == 0) {
    if (!tree.has_parent())
      plan.wait();
    return;
  }
  if (leads_lane) {
    if (lane != 0)
      plan.send(plan.at.node.first, share_of(lane));
    for (int other = 1; lane == 0 && other < lanes; ++other)
      plan.receive(cube.position_in(node, other), share_of(other));
    plan.wait();
  }
  pass_down(plan, tree, segments);
}

void send_to_children(const Plan &plan, const Buffer &buffer) {
  const Tree tree = plan.tree(plan.root());
  for (const Range &child : tree.children())
    plan.send(child.first, buffer);
}

} // namespace

void bcast_binomial(const Plan &plan) {
  const Buffer incoming = plan.choice.is_long(plan.bytes) ? nothing() : plan.call.send.base;
  follow_root(plan, plan.tree(plan.root()), incoming,
              [plan] { send_to_children(plan, plan.call.send.base); });
}

// `plan.bytes` is the root's size. A rank that expects another still passes the data on.
void bcast_pipelined(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Hierarchy &hierarchy = plan.hierarchy();
  const Buffer &buffer = plan.call.send.base;
  const bool is_root = plan.at.me == plan.root();
  const bool is_direct = buffer.is_contiguous() && buffer.bytes() == plan.bytes;
  const Buffer packed =
      Buffer::of_bytes(is_direct ? buffer.data() : schedule.scratch(plan.bytes), plan.bytes);
  if (is_root)
    schedule.copy(packed, buffer);
  const Hypercube &cube = *schedule.make(Hypercube(
      hierarchy, plan.at.me,
      hierarchy.nodes().count() > 1 ? std::min(hierarchy.node_depth(), bcast_lane_bits) : 0));
  const std::size_t stride = segment_size << cube.lane_bits;
  schedule.repeat(0, (plan.bytes + stride - 1) / stride, [=, &cube](std::size_t index) {
    bcast_segments(plan, cube, segment_of(packed, index * stride, stride));
  });
  plan.wait();
  if (!is_root)
    schedule.copy(buffer, packed);
}

void bcast_from_leaders(const Plan &plan) {
  pass_down(plan, plan.at.tree(plan.at.process), plan.call.send.base);
}

void gather_binomial(const Plan &plan) {
  const Hierarchy &hierarchy = plan.hierarchy();
  const Tree tree = plan.tree(plan.root());
  PackedBlocks blocks;
  if (!tree.has_parent())
    blocks = PackedBlocks::of(plan.schedule, plan.call.receive, hierarchy.size(), &hierarchy);
  else if (!tree.children().empty())
    blocks = PackedBlocks::for_relay(plan.schedule, tree.subtree, plan.bytes);
  gather_up(plan, tree, blocks, plan.call.send.base);
  blocks.unpack(plan.schedule);
}

void scatter_binomial(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Hierarchy &hierarchy = plan.hierarchy();
  const Tree tree = plan.tree(plan.root());
  const bool is_long = plan.choice.is_long(plan.bytes);
  const bool is_leaf = tree.children().empty();
  PackedBlocks &blocks = *schedule.make(PackedBlocks());
  if (!is_long && !tree.has_parent()) {
    blocks = PackedBlocks::of(schedule, plan.call.send, hierarchy.size(), &hierarchy);
    blocks.pack(schedule);
  } else if (!is_long && !is_leaf) {
    blocks = PackedBlocks::for_relay(schedule, tree.subtree, plan.bytes);
  }
  const Buffer incoming = is_leaf && !is_long ? plan.call.receive.base : blocks[tree.subtree];
  follow_root(plan, tree, incoming, [plan, &blocks] {
    const Tree again = plan.tree(plan.root());
    for (const Range &child : again.children())
      plan.send(child.first, blocks[child]);
    if (!again.has_parent())
      plan.schedule.copy(plan.call.receive.base, plan.call.send[plan.call.root]);
    else if (!again.children().empty())
      plan.schedule.copy(plan.call.receive.base, blocks[plan.at.me]);
  });
}

} // namespace weft::coll
