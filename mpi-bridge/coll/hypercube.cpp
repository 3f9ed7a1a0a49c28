#include "coll/hypercube.h"

#include <bit>

namespace weft::coll {

Hypercube::Hypercube(const Hierarchy &hierarchy, int me, int lane_bits)
    : hierarchy(&hierarchy), lane_bits(lane_bits) {
  const Level &nodes = hierarchy.nodes();
  const int node_bits = std::bit_width(static_cast<unsigned>(nodes.count())) - 1;
  const int node = nodes.index_at(me);
  dimensions = lane_bits + node_bits;
  extra_nodes = nodes.count() - (1 << node_bits);
  lane = hierarchy.subtree_of(nodes[node]);
  for (int bit = 0; bit < lane_bits; ++bit) {
    const bool right = me >= lane.middle;
    corner = 2 * corner + (right ? 1 : 0);
    lane = hierarchy.half(lane, right);
  }
  const bool is_paired = node < 2 * extra_nodes;
  if (is_paired) {
    mate = position_in(node ^ 1, corner);
    is_extra = node % 2 == 1;
  }
  corner |= (is_paired ? node / 2 : node - extra_nodes) << lane_bits;
}

int Hypercube::position_in(int node, int lane_index) const {
  Subtree tree = hierarchy->subtree_of(hierarchy->nodes()[node]);
  for (int bit = lane_bits - 1; bit >= 0; --bit)
    tree = hierarchy->half(tree, (lane_index >> bit & 1) != 0);
  return tree.first;
}

int Hypercube::position_of(int any_corner) const {
  const int node = any_corner >> lane_bits;
  return position_in(node < extra_nodes ? 2 * node : node + extra_nodes,
                     any_corner & ((1 << lane_bits) - 1));
}

} // namespace weft::coll
