#include "coll/hierarchy.h"

#include "base/machine.h"
#include "base/process.h"
#include "shm/node.h"

#include <bit>
#include <climits>
#include <numeric>
#include <unordered_map>

namespace weft::coll {
namespace {

// The depth of the smallest part of the machine that holds both places.
int shared_depth(int place, int other_place) {
  hwloc_topology_t topology = machine_topology();
  hwloc_obj_t unit = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, place);
  hwloc_obj_t other = hwloc_get_obj_by_type(topology, HWLOC_OBJ_PU, other_place);
  return unit != nullptr && other != nullptr
             ? hwloc_get_common_ancestor_obj(topology, unit, other)->depth
             : 0;
}

int floor_log2(int value) { return std::bit_width(static_cast<unsigned>(value)) - 1; }

} // namespace

const Hierarchy &Hierarchy::of(const Group &group, Order order) {
  const auto made_for = [&](Order each) -> const Hierarchy & {
    return static_cast<const Hierarchy &>(group.extension(
        static_cast<std::size_t>(each), [&] { return std::make_unique<Hierarchy>(group, each); }));
  };
  const Hierarchy &by_locality = made_for(Order::ByLocality);
  return order == Order::ByLocality || by_locality.is_in_rank_order() ? by_locality
                                                                      : made_for(order);
}

Hierarchy::Hierarchy(const Group &group, Order order) : members_(group.members()) {
  if (order == Order::ByLocality && group.leaders().size() > 1)
    order_by_locality(group);
  find_levels();
  whole_ = {{0, size()}, middle_of({0, size()})};
  // Only its own process knows where a thread runs, and all ranks must know the whole tree.
  if (processes_.count() == 1 && size() > 2) {
    follow_hardware();
    node_depth_ = shortest_branch(whole_);
    return;
  }
  int fewest_processes = INT_MAX;
  int fewest_threads = INT_MAX;
  for (int node = 0; node < nodes_.count(); ++node)
    fewest_processes = std::min(fewest_processes, processes_.index_at(nodes_[node].end - 1) + 1 -
                                                      processes_.index_at(nodes_[node].first));
  for (int index = 0; index < processes_.count(); ++index)
    fewest_threads = std::min(fewest_threads, processes_[index].size());
  node_depth_ = floor_log2(fewest_processes) + floor_log2(fewest_threads);
}

// Nodes, and the processes of a node, stand in the order of their lowest ranks.
void Hierarchy::order_by_locality(const Group &group) {
  std::unordered_map<int, int> lowest_on_node;
  std::unordered_map<int, std::pair<int, int>> key_of_process;
  const auto key_of = [&](int rank) { return key_of_process[members_[rank].process]; };
  for (const int leader : group.leaders()) {
    const int home = members_[leader].process;
    key_of_process[home] = {lowest_on_node.try_emplace(shm::node_of(home), leader).first->second,
                            leader};
  }
  if (group.is_blocked() && std::ranges::is_sorted(group.leaders(), {}, key_of))
    return;
  ranks_.resize(size());
  std::iota(ranks_.begin(), ranks_.end(), 0);
  std::ranges::stable_sort(ranks_, {}, key_of);
  positions_.resize(size());
  for (int position = 0; position < size(); ++position)
    positions_[ranks_[position]] = position;
}

void Hierarchy::find_levels() {
  for (int position = 0, previous = 0; position < size(); ++position) {
    const int home = members_[rank_at(position)].process;
    if (position != 0 && home == previous)
      continue;
    processes_.starts_.push_back(position);
    if (position == 0 || shm::node_of(home) != shm::node_of(previous))
      nodes_.starts_.push_back(position);
    previous = home;
  }
  for (Level *level : {&nodes_, &processes_}) {
    level->starts_.push_back(size());
    level->width_ = level->start(1);
    for (int index = 1; index < level->count(); ++index)
      if ((*level)[index].size() != level->width_)
        level->width_ = 0;
  }
}

int Hierarchy::middle_of(Range range) const {
  for (const Level *level : {&nodes_, &processes_}) {
    const int first = level->index_at(range.first);
    if (level->start(first + 1) < range.end)
      return level->start((first + level->index_at(range.end - 1)) / 2 + 1);
  }
  return range.first + (range.size() + 1) / 2;
}

void Hierarchy::follow_hardware() {
  std::vector<int> closeness(size()); // to the previous position
  for (int position = 1; position < size() && members_[0].process == process.rank; ++position)
    closeness[position] = shared_depth(members_[position].place, members_[position - 1].place);
  cuts_.resize(size());
  whole_.middle = cut(whole_, closeness);
}

// Cuts at the widest gap that is nearest to the centre, and returns where.
int Hierarchy::cut(Range range, const std::vector<int> &closeness) {
  if (range.size() < 2)
    return range.first;
  const auto cost = [&](int at) {
    return std::pair(closeness[at], std::abs((at - range.first) - (range.end - at)));
  };
  int middle = range.first + 1;
  for (int at = middle + 1; at < range.end; ++at)
    middle = cost(at) <= cost(middle) ? at : middle;
  cuts_[middle] = {cut({range.first, middle}, closeness), cut({middle, range.end}, closeness)};
  return middle;
}

int Hierarchy::shortest_branch(const Subtree &tree) const {
  if (tree.size() == 1)
    return 0;
  return 1 + std::min(shortest_branch(half(tree, false)), shortest_branch(half(tree, true)));
}

} // namespace weft::coll
