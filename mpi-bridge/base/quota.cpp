#include "base/quota.h"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <string>
#include <sys/resource.h>
#include <vector>

namespace weft {
namespace {

using Path = std::filesystem::path;

// The directories of the process's group and of those above it. A line of version 1 names its
// controllers, and the line of version 2 names none.
std::vector<Path> control_groups(std::string_view controller) {
  std::vector<Path> groups;
  std::ifstream lines("/proc/self/cgroup");
  for (std::string id, names, group;
       getline(lines, id, ':') && getline(lines, names, ':') && getline(lines, group);)
    if (names.empty() ||
        (',' + names + ',').find(',' + std::string(controller) + ',') != std::string::npos) {
      groups.push_back(Path("/sys/fs/cgroup") / names);
      for (const Path &part : Path(group).relative_path())
        groups.push_back(groups.back() / part);
    }
  return groups;
}

// The number after the word `key`, or the first without one. Nothing for "max" and for -1.
std::optional<double> number_in(const Path &path, std::string_view key = {}) {
  std::ifstream file(path);
  for (std::string word; word != key && file >> word;) {
  }
  double number = 0;
  return file >> number && number >= 0 ? std::optional(number) : std::nullopt;
}

} // namespace

std::size_t available_memory() {
  double room = 1024 * number_in("/proc/meminfo", "MemAvailable:").value_or(1e15);
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0)
    room = std::min(room, static_cast<double>(limit.rlim_cur) -
                              1024 * number_in("/proc/self/status", "VmSize:").value_or(0));
  for (const Path &group : control_groups("memory"))
    for (const auto &[limit_file, used] :
         {std::pair("memory.max", "anon"), std::pair("memory.limit_in_bytes", "total_rss")})
      if (const std::optional<double> limit = number_in(group / limit_file))
        room = std::min(room, *limit - number_in(group / "memory.stat", used).value_or(0));
  return static_cast<std::size_t>(std::max(room, 0.0));
}

std::optional<double> cpu_quota() {
  std::optional<double> least;
  for (const Path &group : control_groups("cpu")) {
    double time = 0;
    double period = 0;
    if (!(std::ifstream(group / "cpu.max") >> time >> period)) {
      time = number_in(group / "cpu.cfs_quota_us").value_or(0);
      period = number_in(group / "cpu.cfs_period_us").value_or(0);
    }
    if (time > 0 && period > 0)
      least = std::min(least.value_or(time / period), time / period);
  }
  return least;
}

} // namespace weft
