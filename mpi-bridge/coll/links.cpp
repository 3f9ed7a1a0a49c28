#include "coll/links.h"

namespace weft::coll {

Links Links::between_nodes(const Layout &layout, int me, int root) {
  Links links(layout.whole());
  for (Range range = layout.whole(); !layout.is_within_a_node(range);) {
    const int owner = range.owner(root);
    const bool on_left = me < range.middle;
    const Range other = on_left ? layout.right(range) : layout.left(range);
    range = on_left ? layout.left(range) : layout.right(range);
    if (me == owner) {
      links.children_.at(links.child_count_++) = other;
    } else if (me == range.owner(root)) {
      links.parent = owner;
      links.subtree = range;
    }
  }
  return links;
}

Links Links::inside_node(const Layout &layout, const Range &node, int me, int root, int levels) {
  Links links(node);
  for (Range range = node; range.size() > 1;) {
    const int owner = range.owner(root);
    for (int left_over = levels - 1; left_over >= 0 && range.size() > 1; --left_over) {
      const bool on_left = me < range.middle;
      if (me == owner)
        links.add_parts(layout, on_left ? layout.right(range) : layout.left(range), left_over);
      range = on_left ? layout.left(range) : layout.right(range);
    }
    if (me != owner && me == range.owner(root)) {
      links.parent = owner;
      links.subtree = range;
    }
  }
  return links;
}

void Links::add_parts(const Layout &layout, const Range &range, int levels) {
  if (levels == 0 || range.size() == 1) {
    children_.at(child_count_++) = range;
  } else {
    add_parts(layout, layout.left(range), levels - 1);
    add_parts(layout, layout.right(range), levels - 1);
  }
}

} // namespace weft::coll
