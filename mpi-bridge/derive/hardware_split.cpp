#include "derive/hardware_split.h"

#include "base/machine.h"
#include "comm/info.h"
#include "comm/node.h"
#include "derive/exchange.h"
#include "derive/split.h"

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
  return instance ? static_cast<Color>(node_identity()) << 32 | *instance : no_color;
}

Color guided_color(const Comm &comm, MPI_Info info) {
  const std::optional<hwloc_obj_type_t> level =
      level_named(info_value(info, resource_key).value_or(""));
  return level ? color_at(comm, *level) : no_color;
}

// The outermost level that tells any two of the ranks apart.
std::optional<std::size_t> dividing_level(std::vector<Colors> all) {
  std::erase_if(all, [](const Colors &colors) { return colors[0] == no_color; });
  for (std::size_t level = 0; level < levels.size(); ++level)
    if (std::ranges::any_of(all, [&](const Colors &each) { return each[level] != all[0][level]; }))
      return level;
  return std::nullopt;
}

// Ranks that pass MPI_UNDEFINED cannot know what the others ask for, so all take the same steps.
Colors unguided_colors(const Comm &comm, int split_type) {
  Colors colors;
  std::ranges::transform(levels, colors.begin(), [&](hwloc_obj_type_t level) {
    return split_type == MPI_COMM_TYPE_HW_UNGUIDED ? color_at(comm, level) : no_color;
  });
  return colors;
}

Color requested_color(const Comm &comm, int split_type, MPI_Info info) {
  switch (split_type) {
  case MPI_COMM_TYPE_SHARED:
    return color_at(comm, HWLOC_OBJ_MACHINE);
  case MPI_COMM_TYPE_HW_GUIDED:
  case MPI_COMM_TYPE_RESOURCE_GUIDED:
    return guided_color(comm, info);
  case MPIX_COMM_TYPE_NEIGHBORHOOD:
    // The ranks of one node see the same directory, wherever it is.
    return info_value(info, "nbhd_common_dirname") ? color_at(comm, HWLOC_OBJ_MACHINE) : no_color;
  case MPI_COMM_TYPE_HW_UNGUIDED:
  case MPI_UNDEFINED:
    return no_color;
  default:
    fail(MPI_ERR_ARG,
         "split type %d is none of MPI_COMM_TYPE_SHARED, _HW_GUIDED, _HW_UNGUIDED, "
         "_RESOURCE_GUIDED and MPI_UNDEFINED",
         split_type);
  }
}

} // namespace

CommRef split_by_type(Comm &comm, int split_type, int key, MPI_Info info) {
  Color color = requested_color(comm, split_type, info);
  const Colors mine = unguided_colors(comm, split_type);
  const std::optional<std::size_t> level = dividing_level(gather_everyone(comm, mine));
  if (level && mine[*level] != no_color) {
    color = mine[*level];
    set_info_value(info, resource_key,
                   std::string(provider) + hwloc_obj_type_string(levels[*level]));
  }
  return split(comm, color, key);
}

} // namespace weft
