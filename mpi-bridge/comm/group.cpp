#include "comm/group.h"

#include "base/process.h"

#include <algorithm>
#include <map>
#include <mutex>
#include <numeric>
#include <string_view>
#include <unordered_set>

namespace weft {
namespace {

// Compares the place too, which Address's own equality leaves out.
std::string_view bytes_of(std::span<const Address> members) {
  static_assert(std::has_unique_object_representations_v<Address>);
  return {reinterpret_cast<const char *>(members.data()), members.size_bytes()};
}

struct GroupRegistry {
  std::mutex mutex;
  std::map<std::string_view, std::weak_ptr<const Group>> groups; // keys point into the groups
};

// Never destroyed: groups are still released while the program exits.
GroupRegistry &group_registry() {
  static auto *const instance = new GroupRegistry;
  return *instance;
}

void destroy_group(const Group *group) {
  {
    const std::lock_guard guard(group_registry().mutex);
    const auto entry = group_registry().groups.find(bytes_of(group->members()));
    if (entry != group_registry().groups.end() &&
        entry->first.data() == bytes_of(group->members()).data())
      group_registry().groups.erase(entry);
  }
  delete group;
}

GroupRef find_live(std::string_view key) {
  const auto entry = group_registry().groups.find(key);
  return entry != group_registry().groups.end() ? entry->second.lock() : nullptr;
}

} // namespace

GroupRef Group::of(std::vector<Address> members) {
  {
    const std::lock_guard guard(group_registry().mutex);
    if (GroupRef known = find_live(bytes_of(members)))
      return known;
  }
  GroupRef fresh(new Group(std::move(members)), destroy_group);
  const std::string_view key = bytes_of(fresh->members());
  const std::lock_guard guard(group_registry().mutex);
  if (GroupRef known = find_live(key))
    return known;
  group_registry().groups.erase(key); // one that is being destroyed
  group_registry().groups.emplace(key, fresh);
  return fresh;
}

Group::Group(std::vector<Address> members)
    : members_(std::move(members)), by_identity_(members_.size()) {
  std::iota(by_identity_.begin(), by_identity_.end(), 0);
  std::ranges::sort(by_identity_, {}, [this](int rank) { return members_[rank].identity(); });
  std::unordered_set<int> processes;
  for (int rank = 0; rank < size(); ++rank) {
    const int home = members_[rank].process;
    if (home == process.rank)
      local_ranks_.push_back(rank);
    if (rank != 0 && home == members_[rank - 1].process)
      continue;
    if (processes.insert(home).second)
      leaders_.push_back(rank);
    else
      blocked_ = false;
  }
}

int Group::rank_of(const Address &address) const {
  const auto found = std::ranges::lower_bound(
      by_identity_, address.identity(), {}, [this](int rank) { return members_[rank].identity(); });
  return found != by_identity_.end() && members_[*found] == address ? *found : MPI_UNDEFINED;
}

} // namespace weft
