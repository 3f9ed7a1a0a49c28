// The hierarchy as a hypercube, for recursive doubling and halving.
//
// Each node is cut into 2^lane_bits subtrees, its lanes, whose first ranks are corners. The low
// dimensions pair the lanes of a node as its tree does, the nearest first. The high ones pair the
// same lane of different nodes. Where the nodes are no power of two, some are extra: they leave
// their part to the node on their left. Combining in this order gives the same bits for any number
// of lanes.
#pragma once

#include "coll/tree.h"

namespace weft::coll {

// One rank's view.
class Hypercube {
public:
  // `lane_bits` is at most the hierarchy's node_depth().
  Hypercube(const Hierarchy &hierarchy, int me, int lane_bits);

  // The first position of a lane.
  int position_in(int node, int lane) const;
  int position_of(int any_corner) const;
  int partner(int dimension) const { return position_of(corner ^ 1 << dimension); }
  bool is_left_in(int dimension) const { return (corner >> dimension & 1) == 0; }

  const Hierarchy *hierarchy;
  int lane_bits;
  int dimensions;
  int extra_nodes;
  Subtree lane;          // that holds the rank
  int corner = 0;        // of that lane, or of the one that acts for it
  int mate = Tree::none; // the same lane's first position on the node that it is paired with
  bool is_extra = false;
};

} // namespace weft::coll
