#include "io/mount.h"

#include "base/error.h"

#include <array>
#include <climits>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>
#include <vector>

namespace weft::io {
namespace {

FileSystem file_system_in(const struct statfs &status) {
  switch (static_cast<std::uint32_t>(status.f_type)) {
  case 0x0000ef53: // ext2, ext3 and ext4
  case 0x58465342: // XFS
  case 0x9123683e: // Btrfs
  case 0x2fc12fc1: // ZFS
  case 0xf2f52010: // F2FS
  case 0x01021994: // tmpfs
  case 0x858458f6: // ramfs
  case 0x794c7630: // overlay
    return FileSystem::Local;
  case 0x47504653: // GPFS
  case 0x00c36400: // CephFS
  case 0xaad7aaea: // PanFS
    return FileSystem::Coherent;
  case 0x00006969:
    return FileSystem::Nfs;
  case 0x0bd00bd0:
    return FileSystem::Lustre;
  default:
    return FileSystem::Unknown;
  }
}

// Each stands between commas. Empty if the mount is not listed.
std::string mount_options(int descriptor) {
  struct stat status{};
  fstat(descriptor, &status);
  const std::string wanted = format("%u:%u", major(status.st_dev), minor(status.st_dev));
  std::ifstream mounts("/proc/self/mountinfo");
  // The third field of a line is the device, and the last has the file system's options.
  for (std::string skipped, device, rest;
       mounts >> skipped >> skipped >> device && std::getline(mounts, rest);)
    if (device == wanted)
      return "," + rest.substr(rest.rfind(' ') + 1) + ",";
  return "";
}

// Lustre's lov_user_md_v1, whose header most systems lack.
struct LustreLayout {
  static constexpr std::uint32_t plain = 0x0bd10bd0;
  static constexpr std::uint32_t in_pool = 0x0bd30bd0;

  std::uint32_t magic = plain;
  std::uint32_t pattern = 0;
  std::array<std::uint64_t, 2> object{};
  std::uint32_t stripe_size = 0;
  std::uint16_t stripe_count = 0;
  std::uint16_t first_target = 0;
};

} // namespace

FileSystem file_system_above(const std::string &path) {
  struct statfs status{};
  std::filesystem::path directory = std::filesystem::path(".") / path;
  while (directory.has_relative_path() && directory.has_parent_path()) {
    directory = directory.parent_path();
    if (statfs(directory.c_str(), &status) == 0)
      return file_system_in(status);
  }
  return FileSystem::Unknown;
}

FileSystem file_system_of(int descriptor) {
  struct statfs status{};
  return fstatfs(descriptor, &status) == 0 ? file_system_in(status) : FileSystem::Unknown;
}

bool locks_reach_all_nodes(int descriptor, FileSystem system) {
  if (system != FileSystem::Nfs && system != FileSystem::Lustre)
    return system != FileSystem::Unknown;
  const std::string options = mount_options(descriptor);
  const auto has = [&](const char *option) {
    return options.find(format(",%s,", option)) != std::string::npos;
  };
  if (system == FileSystem::Lustre)
    return has("flock") && !has("localflock");
  return (has("local_lock=none") || has("local_lock=flock")) && !has("nolock");
}

void forget_cached_names(const std::string &path) {
  std::filesystem::path directory;
  // A directory that turns out to have changed drops the names that are cached in it.
  for (const auto &name : (std::filesystem::path(".") / path).parent_path()) {
    struct statx status{};
    directory /= name;
    statx(AT_FDCWD, directory.c_str(), AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &status);
  }
}

bool create_striped(const std::string &path, int flags, unsigned permissions, Striping striping) {
  constexpr int without_layout = O_NOCTTY | O_ASYNC;         // O_LOV_DELAY_CREATE
  constexpr unsigned long set_layout = _IOW('f', 154, long); // LL_IOC_LOV_SETSTRIPE
  const int descriptor = open(path.c_str(), flags | without_layout, permissions);
  if (descriptor < 0)
    return false;
  // In both 16-bit fields, the largest value leaves the choice to Lustre.
  const auto narrowed = [](int value) {
    return static_cast<std::uint16_t>(std::min(value, 65535));
  };
  LustreLayout layout{.stripe_size = static_cast<std::uint32_t>(striping.unit),
                      .stripe_count = narrowed(striping.factor),
                      .first_target = narrowed(striping.first_device)};
  // A file that exists keeps its layout.
  if (ioctl(descriptor, set_layout, &layout) < 0 && errno != EEXIST && errno != EALREADY)
    warn("Lustre refuses the striping hints for '%s': %s", path.c_str(),
         std::generic_category().message(errno).c_str());
  close(descriptor);
  return true;
}

void read_striping(int descriptor, Striping &striping) {
  std::vector<std::byte> attribute(64 << 10); // the most that one can hold
  LustreLayout layout;
  if (fgetxattr(descriptor, "lustre.lov", attribute.data(), attribute.size()) <
      static_cast<ssize_t>(sizeof layout))
    return;
  std::memcpy(&layout, attribute.data(), sizeof layout);
  if (layout.magic != LustreLayout::plain && layout.magic != LustreLayout::in_pool)
    return;
  striping.unit = static_cast<int>(std::min<std::uint32_t>(layout.stripe_size, INT_MAX));
  striping.factor = layout.stripe_count;
}

} // namespace weft::io
