// A group's ranks, lined up node by node and process by process, and one binary tree over them.
//
// A position is a place in that line. The tree halves the line again and again: first between
// nodes, then between processes, then between threads. In a group of one process it follows the
// packages and caches. Every subtree is a range of positions, so combining along the tree keeps
// their order. Immutable, and shared by the ranks of a process.
#pragma once

#include "comm/group.h"

#include <algorithm>

namespace weft::coll {

// Consecutive positions. No default values, so that an array of them costs nothing to make.
struct Range {
  int first;
  int end;

  int size() const { return end - first; }
  bool contains(int position) const { return position >= first && position < end; }
  // The position that acts for the range in a collective with this root.
  int leader(int root) const { return contains(root) ? root : first; }
};

struct Subtree : Range {
  int middle; // where the right half begins
};

// The line, cut into its nodes or into its processes.
class Level {
public:
  int count() const { return static_cast<int>(starts_.size()) - 1; }
  // The one after the last starts at the line's end.
  int start(int index) const { return starts_[index]; }
  Range operator[](int index) const { return {starts_[index], starts_[index + 1]}; }
  int index_at(int position) const {
    if (width_ != 0)
      return position / width_;
    return static_cast<int>(std::ranges::upper_bound(starts_, position) - starts_.begin()) - 1;
  }

private:
  friend class Hierarchy;

  std::vector<int> starts_;
  int width_ = 0; // 0 unless all have the same
};

class Hierarchy final : public GroupExtension {
public:
  enum class Order : std::uint8_t {
    ByLocality, // each node and each process is one stretch of the line
    ByRank,     // positions are ranks; each stretch counts as a node or a process of its own
  };

  // Lives as long as the group. Any thread.
  static const Hierarchy &of(const Group &group, Order order);
  Hierarchy(const Group &group, Order order);

  int size() const { return static_cast<int>(members_.size()); }
  bool is_in_rank_order() const { return ranks_.empty(); }
  int rank_at(int position) const { return is_in_rank_order() ? position : ranks_[position]; }
  int position_of(int rank) const { return is_in_rank_order() ? rank : positions_[rank]; }

  const Level &nodes() const { return nodes_; }
  const Level &processes() const { return processes_; }

  const Subtree &whole() const { return whole_; }
  // `range` is a node or a process.
  Subtree subtree_of(Range range) const {
    return range.size() == size() ? whole_ : Subtree{range, middle_of(range)};
  }
  WEFT_INLINE Subtree half(const Subtree &tree, bool right) const {
    const Range range = right ? Range{tree.middle, tree.end} : Range{tree.first, tree.middle};
    if (range.size() <= 2)
      return {range, range.end - 1};
    return {range, cuts_.empty() ? middle_of(range) : cuts_[tree.middle][right ? 1 : 0]};
  }

  // How often every node can be halved, in all its branches.
  int node_depth() const { return node_depth_; }

private:
  void order_by_locality(const Group &group);
  void find_levels();
  int middle_of(Range range) const;
  void follow_hardware();
  int cut(Range range, const std::vector<int> &closeness);
  int shortest_branch(const Subtree &tree) const;

  Members members_;
  std::vector<int> ranks_; // both are empty if positions are ranks
  std::vector<int> positions_;
  Level nodes_;
  Level processes_;
  // Where the tree follows the hardware: the middles of the halves of the subtree with this middle.
  std::vector<std::array<int, 2>> cuts_;
  Subtree whole_{};
  int node_depth_ = 0;
};

} // namespace weft::coll
