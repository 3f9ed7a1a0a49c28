#include "derive/hardware_split.h"

#include "base/machine.h"
#include "base/process.h"
#include "derive/gather.h"
#include "derive/split.h"
#include "host/info.h"
#include "shm/node.h"

#include <algorithm>
#include <array>
#include <string_view>
#include <strings.h>

namespace weft {
namespace {

constexpr const char *resource_key = "mpi_hw_resource_type";
constexpr std::string_view provider = "hwloc://";

// From the outside in.
constexpr std::array levels{HWLOC_OBJ_MACHINE,  HWLOC_OBJ_PACKAGE, HWLOC_OBJ_DIE,
                            HWLOC_OBJ_NUMANODE, HWLOC_OBJ_L3CACHE, HWLOC_OBJ_L2CACHE,
                            HWLOC_OBJ_L1CACHE,  HWLOC_OBJ_CORE,    HWLOC_OBJ_PU};
using Colors = std::array<Color, levels.size()>;

// MPICH's names that hwloc does not know.
constexpr auto aliases = std::to_array<std::pair<const char *, hwloc_obj_type_t>>({
    {"mpi_shared_memory", HWLOC_OBJ_MACHINE},
    {"node", HWLOC_OBJ_MACHINE},
    {"cpu", HWLOC_OBJ_PACKAGE},
    {"hwthread", HWLOC_OBJ_PU},
});

std::optional<hwloc_obj_type_t> level_named(std::string name) {
  if (name.starts_with(provider))
    name.erase(0, provider.size());
  for (const auto &[alias, type] : aliases)
    if (strcasecmp(name.c_str(), alias) == 0)
      return type;
  hwloc_obj_type_t type{};
  return hwloc_type_sscanf(name.c_str(), &type, nullptr, 0) == 0 ? std::optional(type)
                                                                 : std::nullopt;
}

// Equal for the ranks that run within the same instance of the level.
Color color_at(const Comm &comm, hwloc_obj_type_t level) {
  const std::optional<unsigned> instance =
      level == HWLOC_OBJ_MACHINE
          ? 0
          : instance_around_thread(level, comm.group->members()[comm.rank].place);
  return instance ? static_cast<Color>(shm::node_of(process.rank)) << 32 | *instance : no_color;
}

// What a rank tells the others. One that passes MPI_UNDEFINED cannot know what they ask for, so
// all take the same steps.
struct SplitRequest {
  std::size_t hint; // a hash
  bool takes_part;
  Colors unguided;
};

// The outermost level that tells any two of the ranks apart.
std::optional<std::size_t> dividing_level(std::span<const SplitRequest> all,
                                          const SplitRequest &mine) {
  for (std::size_t level = 0; level < levels.size(); ++level)
    for (const SplitRequest &each : all)
      if (each.takes_part && each.unguided[level] != mine.unguided[level])
        return level;
  return std::nullopt;
}

std::optional<hwloc_obj_type_t> requested_level(int split_type, const std::string &hint) {
  switch (split_type) {
  case MPI_COMM_TYPE_SHARED:
    return HWLOC_OBJ_MACHINE;
  case MPI_COMM_TYPE_HW_GUIDED:
  case MPI_COMM_TYPE_RESOURCE_GUIDED:
    return level_named(hint);
  case MPIX_COMM_TYPE_NEIGHBORHOOD:
    // The ranks of one node see the same directory, wherever it is.
    return hint.empty() ? std::nullopt : std::optional(HWLOC_OBJ_MACHINE);
  case MPI_COMM_TYPE_HW_UNGUIDED:
  case MPI_UNDEFINED:
    return std::nullopt;
  default:
    fail(MPI_ERR_ARG,
         "split type %d is none of MPI_COMM_TYPE_SHARED, _HW_GUIDED, _HW_UNGUIDED, "
         "_RESOURCE_GUIDED and MPI_UNDEFINED",
         split_type);
  }
}

std::string hint_for(int split_type, MPI_Info info) {
  if (split_type == MPI_COMM_TYPE_SHARED || split_type == MPI_COMM_TYPE_HW_UNGUIDED)
    return {};
  const bool by_directory = split_type == MPIX_COMM_TYPE_NEIGHBORHOOD;
  return info_value(info, by_directory ? "nbhd_common_dirname" : resource_key).value_or("");
}

} // namespace

CommRef split_by_type(Comm &comm, int split_type, int key, MPI_Info info) {
  const std::string hint = hint_for(split_type, info);
  std::optional<hwloc_obj_type_t> level = requested_level(split_type, hint);
  SplitRequest mine{std::hash<std::string>()(hint), split_type != MPI_UNDEFINED, {}};
  if (split_type == MPI_COMM_TYPE_HW_UNGUIDED)
    std::ranges::transform(levels, mine.unguided.begin(),
                           [&](hwloc_obj_type_t each) { return color_at(comm, each); });
  const Gathered requests(comm, mine);

  // As with MPICH, hints that differ give no communicator.
  if (std::ranges::any_of(requests.all(), [&](const SplitRequest &each) {
        return each.takes_part && each.hint != mine.hint;
      }))
    level.reset();
  Color color = level ? color_at(comm, *level) : no_color;
  const std::optional<std::size_t> found =
      split_type == MPI_COMM_TYPE_HW_UNGUIDED ? dividing_level(requests.all(), mine) : std::nullopt;
  if (found && mine.unguided[*found] != no_color) {
    color = mine.unguided[*found];
    set_info_value(info, resource_key,
                   std::string(provider) + hwloc_obj_type_string(levels[*found]));
  }
  return split(comm, color, key);
}

} // namespace weft
