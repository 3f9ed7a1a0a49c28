// Where a rank stands in a hierarchy, with what short collectives need ready made.
#pragma once

#include "coll/hypercube.h"

namespace weft::coll {

struct Position {
  Position(const Hierarchy &hierarchy, int rank)
      : hierarchy(hierarchy), me(hierarchy.position_of(rank)),
        process(around_me(hierarchy.processes())), node(around_me(hierarchy.nodes())),
        // On one node its two halves swap their results, which saves a step.
        cube(hierarchy, me, hierarchy.nodes().count() == 1 && node.size() > 1 ? 1 : 0),
        lane(hierarchy, cube.lane, me, cube.lane.first) {
    for (int dimension = 0; !lane.has_parent() && dimension < cube.dimensions; ++dimension)
      partners.push_back(cube.partner(dimension));
  }

  WEFT_INLINE Tree tree(const Subtree &scope, int root) const {
    return {hierarchy, scope, me, root};
  }
  Tree tree(const Subtree &scope) const { return tree(scope, scope.first); }

  const Hierarchy &hierarchy;
  const int me;
  const Subtree process;
  const Subtree node;
  const Hypercube cube;
  const Tree lane;
  std::vector<int> partners; // by dimension of the cube, if the rank is a corner

private:
  Subtree around_me(const Level &level) const {
    return hierarchy.subtree_of(level[level.index_at(me)]);
  }
};

} // namespace weft::coll
