#include "base/places.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>

namespace weft {
namespace {

using Cpus = std::vector<int>; // as the operating system numbers them
using PlaceList = std::vector<Cpus>;

std::string setting(const char *name) {
  const char *value = std::getenv(name);
  std::string text;
  for (const char letter : std::string_view(value != nullptr ? value : ""))
    if (std::isspace(static_cast<unsigned char>(letter)) == 0)
      text += static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return text;
}

// Reads a list such as "{0,1},{4:2}:3:4".
class PlaceReader {
public:
  explicit PlaceReader(std::string_view text) : rest_(text) {}

  // Empty for anything else.
  PlaceList read() {
    const PlaceList places = list_of([this] { return place(); });
    return failed_ || !rest_.empty() ? PlaceList() : places;
  }

private:
  static constexpr int largest_number = 1 << 14;

  bool accept(char sign) {
    const bool found = rest_.starts_with(sign);
    rest_.remove_prefix(found ? 1 : 0);
    return found;
  }

  int number() {
    int value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    rest_ = {end, rest_.end()};
    failed_ |= error != std::errc() || value < -largest_number || value > largest_number;
    return failed_ ? 0 : value;
  }

  // Places and the CPUs in one are listed alike: ITEM, !ITEM or ITEM:COUNT[:STRIDE].
  template <class ReadItem> PlaceList list_of(ReadItem read_item) {
    PlaceList items;
    do {
      const bool excluded = accept('!');
      Cpus item = read_item();
      if (excluded) {
        std::erase(items, item);
        continue;
      }
      const int count = accept(':') ? number() : 1;
      const int stride = accept(':') ? number() : 1;
      for (int copy = 0; copy < count; ++copy) {
        items.push_back(item);
        std::ranges::for_each(item, [&](int &cpu) { cpu += stride; });
      }
    } while (accept(','));
    return items;
  }

  Cpus place() {
    if (!accept('{'))
      return {number()};
    Cpus cpus;
    for (const Cpus &single : list_of([this] { return Cpus{number()}; }))
      cpus.push_back(single[0]);
    failed_ |= !accept('}');
    return cpus;
  }

  std::string_view rest_;
  bool failed_ = false;
};

std::optional<hwloc_obj_type_t> level_named(hwloc_topology_t topology, std::string_view name) {
  if (name.starts_with("thread"))
    return HWLOC_OBJ_PU;
  if (name.starts_with("core"))
    return HWLOC_OBJ_CORE;
  if (name.starts_with("socket"))
    return HWLOC_OBJ_PACKAGE;
  if (name.starts_with("numa_domain"))
    return HWLOC_OBJ_NUMANODE;
  if (name.starts_with("ll_cache"))
    return hwloc_get_nbobjs_by_type(topology, HWLOC_OBJ_L3CACHE) > 0 ? HWLOC_OBJ_L3CACHE
                                                                     : HWLOC_OBJ_L2CACHE;
  return std::nullopt;
}

PlaceList places_at(hwloc_topology_t topology, hwloc_obj_type_t level) {
  PlaceList places;
  for (hwloc_obj_t part = hwloc_get_obj_by_type(topology, level, 0); part != nullptr;
       part = part->next_cousin) {
    Cpus &cpus = places.emplace_back();
    for (int cpu = -1; (cpu = hwloc_bitmap_next(part->cpuset, cpu)) != -1;)
      cpus.push_back(cpu);
  }
  return places;
}

PlaceList usable_units(hwloc_topology_t topology, hwloc_const_cpuset_t usable,
                       const PlaceList &places) {
  PlaceList found;
  for (const Cpus &cpus : places) {
    std::vector<int> units;
    for (const int cpu : cpus)
      if (cpu >= 0 && hwloc_bitmap_isset(usable, cpu) != 0)
        if (const hwloc_obj *unit = hwloc_get_pu_obj_by_os_index(topology, cpu))
          units.push_back(static_cast<int>(unit->logical_index));
    if (!units.empty())
      found.push_back(std::move(units));
  }
  return found;
}

} // namespace

Places::Places(hwloc_topology_t topology, hwloc_const_cpuset_t cpus) {
  const std::string text = setting("OMP_PLACES");
  policy_ = read_policy(!text.empty());
  if (binds()) {
    const std::optional<hwloc_obj_type_t> level = level_named(topology, text);
    units_ = usable_units(topology, cpus,
                          level ? places_at(topology, *level) : PlaceReader(text).read());
    if (const std::size_t open = text.find('('); open != std::string::npos)
      units_.resize(std::min(units_.size(), std::strtoul(&text[open + 1], nullptr, 10)));
  }
  for (const hwloc_obj_type_t level : {HWLOC_OBJ_CORE, HWLOC_OBJ_PU})
    if (units_.empty())
      units_ = usable_units(topology, cpus, places_at(topology, level));
  if (units_.empty())
    units_ = {{0}};
}

Places::Policy Places::read_policy(bool has_places) {
  const std::string text = setting("OMP_PROC_BIND");
  if (text.starts_with("close"))
    return Policy::Close;
  if (text.starts_with("primary") || text.starts_with("master"))
    return Policy::Primary;
  if (text.starts_with("spread") || text == "true" || (text.empty() && has_places))
    return Policy::Spread;
  return Policy::Unbound;
}

int Places::unit_of(int thread_num, int team_size) const {
  const std::size_t thread = thread_num;
  const std::size_t threads = team_size;
  std::size_t used = policy_ == Policy::Primary ? 1 : units_.size();
  if (policy_ == Policy::Close)
    used = std::min(used, threads);
  const std::vector<int> &place = units_[thread * used / threads];
  // Threads that share a place divide its units.
  const std::size_t offset = used >= threads ? 0 : thread * used % threads / used * used;
  return place[offset * place.size() / threads];
}

} // namespace weft
