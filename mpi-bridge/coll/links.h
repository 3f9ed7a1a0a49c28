// One rank's parent and children in a collective's tree.
#pragma once

#include "coll/layout.h"

#include <array>

namespace weft::coll {

// All arguments are positions.
class Links {
public:
  static constexpr int none = -1;

  // Among the owners of the nodes. Any other rank has no links.
  static Links between_nodes(const Layout &layout, int me, int root);
  // Within the caller's node. Each step of the tree takes `levels` halvings at once.
  static Links inside_node(const Layout &layout, const Range &node, int me, int root,
                           int levels = 1);

  // The farthest first. None holds the root, so each is owned by its first position.
  std::span<const Range> children() const { return {children_.data(), child_count_}; }

  int parent = none;
  Range subtree; // all that the rank acts for

private:
  explicit Links(const Range &range) : subtree(range) {}

  void add_parts(const Layout &layout, const Range &range, int levels);

  std::size_t child_count_ = 0;
  std::array<Range, 128> children_;
};

} // namespace weft::coll
