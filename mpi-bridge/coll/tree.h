// One rank's parent and children in a binomial tree over a part of the hierarchy.
#pragma once

#include "coll/hierarchy.h"

namespace weft::coll {

// All numbers are positions.
class Tree {
public:
  static constexpr int none = -1;
  static constexpr std::size_t most_children = 63;

  // At the top is `root`, or the first position if `scope` does not hold the root.
  WEFT_INLINE Tree(const Hierarchy &hierarchy, const Subtree &scope, int me, int root)
      : subtree(scope) {
    for (Subtree tree = scope; tree.size() > 1;) {
      const int leader = tree.leader(root);
      const bool right = me >= tree.middle;
      if (me == leader)
        children_.at(child_count_++) =
            right ? Range{tree.first, tree.middle} : Range{tree.middle, tree.end};
      tree = hierarchy.half(tree, right);
      if (me != leader && me == tree.leader(root)) {
        parent = leader;
        subtree = tree;
      }
    }
  }

  bool has_parent() const { return parent != none; }
  // The largest and farthest first. None holds the root, so each is led by its first position.
  std::span<const Range> children() const { return {children_.data(), child_count_}; }

  int parent = none;
  Range subtree; // all that the rank acts for

private:
  std::size_t child_count_ = 0;
  std::array<Range, most_children> children_;
};

} // namespace weft::coll
