// A group's ranks, lined up process by process, and one binary tree over them.
//
// A position is a place in that line, and a node is a stretch of it that lies in one process. The
// tree halves the line again and again: first between nodes, then between packages, then between
// caches. Every subtree is a range of positions, so combining along it keeps their order.
// Immutable, and shared by the ranks of a process.
#pragma once

#include "comm/group.h"

namespace weft::coll {

// A subtree. No default values, so that an array of them costs nothing to make.
struct Range {
  int first;
  int middle; // where the right half begins
  int end;

  int size() const { return end - first; }
  bool contains(int position) const { return position >= first && position < end; }
  // The position that acts for the range in a collective with this root.
  int owner(int root) const { return contains(root) ? root : first; }
};

class Layout {
public:
  enum class Order : std::uint8_t {
    ByProcess, // one node for each process
    ByRank,    // positions are ranks; a process whose ranks are not consecutive has several nodes
  };

  // Any thread.
  static std::shared_ptr<const Layout> of(const GroupRef &group, Order order);
  Layout(GroupRef group, Order order);

  int size() const { return static_cast<int>(ranks_.size()); }
  int rank_at(int position) const { return ranks_[position]; }
  int position_of(int rank) const { return positions_[rank]; }
  const Address &address_at(int position) const { return group_->members()[ranks_[position]]; }
  bool is_in_rank_order() const { return in_rank_order_; }

  int node_count() const { return static_cast<int>(node_starts_.size()) - 1; }
  int node_at(int position) const { return nodes_[position]; }
  // The node after the last starts at size().
  int node_start(int node) const { return node_starts_[node]; }
  bool is_within_a_node(const Range &range) const {
    return nodes_[range.first] == nodes_[range.end - 1];
  }

  // Only ranges that hold a rank of this process can be halved.
  Range whole() const { return {0, top_, size()}; }
  Range left(const Range &range) const {
    return {range.first, halves_[range.middle].left, range.middle};
  }
  Range right(const Range &range) const {
    return {range.middle, halves_[range.middle].right, range.end};
  }
  Range node_around(int position) const;

private:
  // The middles of the two halves of the range whose middle is here.
  struct Halves {
    int left = 0;
    int right = 0;
  };

  std::vector<int> closeness_to_previous() const;
  int halve(int first, int end, const std::vector<int> &closeness);

  GroupRef group_;
  bool in_rank_order_;
  std::vector<int> ranks_;
  std::vector<int> positions_;
  std::vector<int> nodes_;
  std::vector<int> node_starts_;
  std::vector<Halves> halves_;
  int top_ = 0;
};

} // namespace weft::coll
