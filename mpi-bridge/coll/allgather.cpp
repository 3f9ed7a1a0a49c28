// The allgathers.

#include "coll/algorithms.h"
#include "coll/handshake.h"

namespace weft::coll {
namespace {

// Up to 2^3 ranks of a node share its part in a long allgather.
constexpr int allgather_lane_bits = 3;
// With less data on a node, a message for each other node costs more than the lanes gain.
constexpr std::size_t least_share_for_lanes = 16 * 1024;

PackedBlocks all_blocks(const Plan &plan) {
  return PackedBlocks::of(plan.schedule, plan.call.receive, plan.hierarchy().size(),
                          &plan.hierarchy());
}

// Each lane trades with the two nodes at one distance, and hands what it gets to the first lane.
void trade_in_lanes(const Plan &plan, const Hypercube &cube, const PackedBlocks &all,
                    int first_distance) {
  const Level &nodes = plan.hierarchy().nodes();
  const int lanes = std::min(1 << cube.lane_bits, nodes.count() - first_distance);
  const int lane = cube.corner & ((1 << cube.lane_bits) - 1);
  const int node = nodes.index_at(plan.at.me);
  const auto source_of = [&](int any_lane) {
    return (node + nodes.count() - first_distance - any_lane) % nodes.count();
  };
  if (lane >= lanes)
    return;
  const Buffer incoming = all[nodes[source_of(lane)]];
  plan.send(cube.position_in((node + first_distance + lane) % nodes.count(), lane),
            all[plan.at.node]);
  plan.receive(cube.position_in(source_of(lane), lane), incoming);
  for (int other = 1; lane == 0 && other < lanes; ++other)
    plan.receive(cube.position_in(node, other), all[nodes[source_of(other)]]);
  plan.wait();
  if (lane != 0)
    plan.send(plan.at.node.first, incoming);
}

void pipeline_in_node(const Plan &plan, const Buffer &packed) {
  plan.schedule.repeat(
      0, (packed.bytes() + segment_size - 1) / segment_size, [=](std::size_t index) {
        const Tree tree = plan.at.tree(plan.at.node);
        pass_down(plan, tree, segment_of(packed, index * segment_size, segment_size));
        if (!tree.has_parent())
          plan.wait();
      });
  plan.wait();
}

void allgather_in_lanes(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Hierarchy &hierarchy = plan.hierarchy();
  const PackedBlocks &all = *schedule.make(all_blocks(plan));
  const Tree tree = plan.at.tree(plan.at.node);
  gather_up(plan, tree, all, plan.call.send.base);
  const int others = hierarchy.nodes().count() - 1;
  if (others == 0 || plan.bytes / (others + 1) < least_share_for_lanes) {
    if (!tree.has_parent())
      trade_by_bruck(plan, hierarchy.nodes(), all);
  } else {
    pass_down(plan, tree, all[plan.at.node]);
    const Hypercube &cube = *schedule.make(
        Hypercube(hierarchy, plan.at.me, std::min(hierarchy.node_depth(), allgather_lane_bits)));
    const int lanes = 1 << cube.lane_bits;
    if (plan.at.me == cube.lane.first)
      schedule.repeat(0, (others + lanes - 1) / lanes, [=, &cube, &all](std::size_t index) {
        trade_in_lanes(plan, cube, all, 1 + static_cast<int>(index) * lanes);
      });
    plan.wait();
  }
  pipeline_in_node(plan, all[hierarchy.whole()]);
  all.unpack(schedule);
}

} // namespace

void allgather_bruck(const Plan &plan) {
  const PackedBlocks all = all_blocks(plan);
  allgather_by_bruck(plan, all, plan.call.send.base);
  all.unpack(plan.schedule);
}

void empty_allgather(const Plan &plan) { allgather_by_bruck(plan, PackedBlocks{}, nothing()); }

void allgather_multilane(const Plan &plan) {
  // The number of segments follows from the size.
  if (plan.choice.handshake != Handshake::CompareSizes)
    compare_among_all(plan, plan.bytes, "counts or datatypes");
  plan.schedule.then_unless_failed([plan] { allgather_in_lanes(plan); });
}

void allgather_to_leaders(const Plan &plan) {
  const Tree tree = plan.at.tree(plan.at.process);
  const Buffer &own = plan.call.send.base;
  const PackedBlocks blocks =
      tree.has_parent() ? PackedBlocks::for_relay(plan.schedule, tree.subtree, own.bytes())
                        : all_blocks(plan);
  gather_up(plan, tree, blocks, own);
  if (!tree.has_parent())
    trade_by_bruck(plan, plan.hierarchy().processes(), blocks);
  blocks.unpack(plan.schedule);
}

} // namespace weft::coll
