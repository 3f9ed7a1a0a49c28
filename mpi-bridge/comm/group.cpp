#include "comm/group.h"

#include "base/process.h"

#include <algorithm>
#include <numeric>
#include <string_view>

namespace weft {
namespace {

// Up to this size a group is a table, which costs little and is the quickest to read.
constexpr int largest_table = 512;
// Shorter runs would take as much memory as a table.
constexpr std::size_t shortest_mean_run = 4;

// Compares all of an address, also what its own equality leaves out.
template <class T> std::string_view bytes_of(const std::vector<T> &items) {
  static_assert(std::has_unique_object_representations_v<T>);
  return {reinterpret_cast<const char *>(items.data()), items.size() * sizeof(T)};
}

} // namespace

// The live groups of the process.
struct Group::Registry {
  using Key = std::tuple<int, std::string_view, std::string_view>; // points into its group

  // Never destroyed: groups are still released while the program exits.
  static Registry &instance() {
    static auto *const registry = new Registry;
    return *registry;
  }
  static Key key_of(const Group &group) {
    return {group.size_, bytes_of(group.runs_), bytes_of(group.addresses_)};
  }

  static void destroy(const Group *group) {
    {
      Registry &registry = instance();
      const std::lock_guard guard(registry.mutex);
      const auto entry = registry.groups.find(key_of(*group));
      if (entry != registry.groups.end() && entry->second.first == group)
        registry.groups.erase(entry);
    }
    delete group;
  }

  GroupRef find_live(const Key &key) {
    const auto entry = groups.find(key);
    return entry != groups.end() ? entry->second.second.lock() : nullptr;
  }

  GroupRef intern(int size, std::vector<Address> addresses, std::vector<Run> runs) {
    {
      const std::lock_guard guard(mutex);
      if (GroupRef known = find_live({size, bytes_of(runs), bytes_of(addresses)}))
        return known;
    }
    GroupRef fresh(new Group(size, std::move(addresses), std::move(runs)), destroy);
    const Key key = key_of(*fresh);
    const std::lock_guard guard(mutex);
    if (GroupRef known = find_live(key))
      return known;
    groups.erase(key); // one that is being destroyed
    groups.try_emplace(key, fresh.get(), fresh);
    return fresh;
  }

  std::mutex mutex;
  std::map<Key, std::pair<const Group *, std::weak_ptr<const Group>>> groups;
};

void Group::Builder::add(const Address &member) {
  if (size_++ >= largest_table && member.process != recent_.back().process) {
    compress(recent_);
    recent_.clear();
  }
  if (size_ == 1)
    recent_.reserve(largest_unshared);
  recent_.push_back(member);
}

void Group::Builder::compress(std::span<const Address> members) {
  std::vector<Address> pattern;
  for (std::size_t index = 0; index < members.size(); ++index) {
    const int home = members[index].process;
    pattern.emplace_back(members[index]).process = 0;
    if (index + 1 < members.size() && members[index + 1].process == home)
      continue;
    const auto [entry, is_new] = known_patterns_.try_emplace(
        std::string(bytes_of(pattern)), static_cast<std::uint32_t>(patterns_.size()));
    if (is_new)
      patterns_.insert(patterns_.end(), pattern.begin(), pattern.end());
    runs_.push_back({compressed_, home, entry->second});
    compressed_ += static_cast<int>(pattern.size());
    pattern.clear();
  }
}

GroupRef Group::Builder::finish() {
  if (size_ <= largest_unshared)
    return GroupRef(new Group(size_, std::move(recent_), {}));
  Registry &registry = Registry::instance();
  if (runs_.empty())
    return registry.intern(size_, std::move(recent_), {});
  compress(recent_);
  if (runs_.size() * shortest_mean_run <= static_cast<std::size_t>(size_))
    return registry.intern(size_, std::move(patterns_), std::move(runs_));
  std::vector<Address> table;
  table.reserve(size_);
  for (std::size_t run = 0; run < runs_.size(); ++run) {
    const int end = run + 1 < runs_.size() ? runs_[run + 1].first : size_;
    for (int offset = 0; offset < end - runs_[run].first; ++offset)
      table.emplace_back(patterns_[runs_[run].pattern + offset]).process = runs_[run].process;
  }
  return registry.intern(size_, std::move(table), {});
}

GroupRef Group::of(const std::vector<Address> &members) {
  Builder builder;
  for (const Address &member : members)
    builder.add(member);
  return builder.finish();
}

Group::Group(int size, std::vector<Address> addresses, std::vector<Run> runs)
    : size_(size), addresses_(std::move(addresses)), runs_(std::move(runs)) {
  // The first rank of each run, by process.
  std::vector<std::pair<int, int>> starts;
  if (runs_.empty())
    index_table();
  else
    index_runs();
  int rank = 0;
  for (const Address member : members()) {
    if (member.process == process.rank)
      local_ranks_.push_back(rank);
    if (starts.empty() || starts.back().first != member.process)
      starts.emplace_back(member.process, rank);
    ++rank;
  }
  std::ranges::sort(starts);
  for (std::size_t index = 0; index < starts.size(); ++index)
    if (index == 0 || starts[index].first != starts[index - 1].first)
      leaders_.push_back(starts[index].second);
  std::ranges::sort(leaders_);
  blocked_ = leaders_.size() == starts.size();
}

void Group::index_table() {
  sorted_.resize(size_);
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [this](int rank) { return addresses_[rank].identity(); });
}

void Group::index_runs() {
  sorted_.resize(runs_.size());
  std::iota(sorted_.begin(), sorted_.end(), 0);
  std::ranges::sort(sorted_, {}, [this](int run) { return runs_[run].process; });
  const auto has_usual_length = [&](int run) {
    return end_of(run) - runs_[run].first == end_of(0);
  };
  if (std::ranges::all_of(sorted_, has_usual_length))
    run_length_ = end_of(0);
}

Address Group::address_in_runs(std::size_t rank) const {
  const Run &run =
      run_length_ != 0
          ? runs_[static_cast<unsigned>(rank) / run_length_]
          : *std::prev(std::ranges::upper_bound(runs_, static_cast<int>(rank), {}, &Run::first));
  Address address = addresses_[run.pattern + rank - run.first];
  address.process = run.process;
  return address;
}

int Group::rank_of(const Address &address) const {
  if (!runs_.empty())
    return rank_in_runs(address);
  const auto found = std::ranges::lower_bound(
      sorted_, address.identity(), {}, [this](int rank) { return addresses_[rank].identity(); });
  return found != sorted_.end() && addresses_[*found] == address ? *found : MPI_UNDEFINED;
}

int Group::rank_in_runs(const Address &address) const {
  for (const int run : std::ranges::equal_range(sorted_, address.process, {},
                                                [this](int each) { return runs_[each].process; })) {
    const std::span pattern(&addresses_[runs_[run].pattern], end_of(run) - runs_[run].first);
    // Most runs are threads in their order.
    std::size_t offset = address.mailbox - pattern.front().mailbox;
    if (offset >= pattern.size() || pattern[offset].mailbox != address.mailbox)
      offset = std::ranges::find(pattern, address.mailbox, &Address::mailbox) - pattern.begin();
    if (offset < pattern.size())
      return runs_[run].first + static_cast<int>(offset);
  }
  return MPI_UNDEFINED;
}

std::span<const Address> Group::table() const {
  if (runs_.empty())
    return addresses_;
  std::call_once(expanded_,
                 [this] { std::ranges::copy(members(), std::back_inserter(expansion_)); });
  return expansion_;
}

} // namespace weft
