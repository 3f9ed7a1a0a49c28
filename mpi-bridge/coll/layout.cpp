#include "coll/layout.h"

#include "base/machine.h"
#include "base/process.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <unordered_map>

namespace weft::coll {
namespace {

using Key = std::pair<const Group *, Layout::Order>;

struct Registry {
  std::mutex mutex;
  std::map<Key, std::weak_ptr<const Layout>> layouts;
  std::size_t next_sweep = 0;
};

// Never destroyed: collectives may still run while the program exits.
Registry &registry() {
  static auto *const instance = new Registry;
  return *instance;
}

// The depth of the smallest part of the machine that holds both places.
int shared_depth(int place, int other_place) {
  hwloc_topology_t topology = machine_topology();
  hwloc_obj_t unit = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, place);
  hwloc_obj_t other = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, other_place);
  return unit != nullptr && other != nullptr
             ? hwloc_get_common_ancestor_obj(topology, unit, other)->depth
             : 0;
}

} // namespace

std::shared_ptr<const Layout> Layout::of(const GroupRef &group, Order order) {
  if (group->is_blocked())
    order = Order::ByRank;
  Registry &known = registry();
  const std::lock_guard guard(known.mutex);
  if (known.layouts.size() >= known.next_sweep) {
    std::erase_if(known.layouts, [](const auto &entry) { return entry.second.expired(); });
    known.next_sweep = 2 * known.layouts.size() + 16;
  }
  // A live layout keeps its group, so the address cannot have passed to another.
  std::weak_ptr<const Layout> &entry = known.layouts[{group.get(), order}];
  std::shared_ptr<const Layout> layout = entry.lock();
  if (layout == nullptr)
    entry = layout = std::make_shared<const Layout>(group, order);
  return layout;
}

Layout::Layout(GroupRef group, Order order)
    : group_(std::move(group)), in_rank_order_(order == Order::ByRank), ranks_(group_->size()),
      positions_(size()), nodes_(size()), halves_(size()) {
  const std::span<const Address> members = group_->members();
  std::iota(ranks_.begin(), ranks_.end(), 0);
  if (!in_rank_order_) {
    std::unordered_map<int, int> leader_of;
    for (const int leader : group_->leaders())
      leader_of[members[leader].process] = leader;
    std::ranges::stable_sort(ranks_, {},
                             [&](int rank) { return leader_of[members[rank].process]; });
  }
  for (int position = 0; position < size(); ++position) {
    if (position == 0 || address_at(position).process != address_at(position - 1).process)
      node_starts_.push_back(position);
    positions_[ranks_[position]] = position;
    nodes_[position] = static_cast<int>(node_starts_.size()) - 1;
  }
  node_starts_.push_back(size());
  top_ = halve(0, size(), closeness_to_previous());
}

// Lowest between nodes. All processes agree on those, and so on the top of the tree.
std::vector<int> Layout::closeness_to_previous() const {
  std::vector<int> closeness(size());
  for (int position = 1; position < size(); ++position) {
    const Address &here = address_at(position);
    if (nodes_[position] != nodes_[position - 1])
      closeness[position] = -1;
    else if (here.process == process.rank && group_->local_ranks().size() > 2)
      closeness[position] = shared_depth(here.place, address_at(position - 1).place);
  }
  return closeness;
}

// Cuts at the widest gap that is nearest to the centre, and returns where.
int Layout::halve(int first, int end, const std::vector<int> &closeness) {
  bool has_local_rank = false;
  for (int node = nodes_[first]; node <= nodes_[end - 1] && !has_local_rank; ++node)
    has_local_rank = address_at(node_starts_[node]).process == process.rank;
  if (end - first < 2 || !has_local_rank)
    return first;
  const auto cost = [&](int cut) {
    return std::pair(closeness[cut], std::abs((cut - first) - (end - cut)));
  };
  int middle = first + 1;
  for (int cut = middle + 1; cut < end; ++cut)
    middle = cost(cut) <= cost(middle) ? cut : middle;
  halves_[middle] = {halve(first, middle, closeness), halve(middle, end, closeness)};
  return middle;
}

Range Layout::node_around(int position) const {
  Range range = whole();
  while (!is_within_a_node(range))
    range = position < range.middle ? left(range) : right(range);
  return range;
}

} // namespace weft::coll
