#include "diagnostics/stats.h"

#include "net/network.h"

#include <cerrno>
#include <charconv>
#include <cstdio>
#include <fcntl.h>
#include <unistd.h>

namespace weft {
namespace {

using Values = std::vector<std::pair<std::string, std::uint64_t>>;

struct RankStats {
  int rank;
  int thread_num;
  Values values;
};

std::mutex collecting;
std::vector<RankStats> collected;

// Allocates nothing, so that reading a counter does not disturb what is being counted.
template <class Visit>
void for_each_counter(const Counters &counters, std::size_t vcis, Visit visit) {
  std::array<char, 32> name{};
  const auto numbered = [&](const char *family, std::size_t index) {
    std::snprintf(name.data(), name.size(), "%s.%zu", family, index);
    return name.data();
  };
  for (std::size_t index = 0; index < counter_names.size(); ++index)
    visit(counter_names[index], counters.values[index]);
  for (std::size_t index = 0; index < vcis; ++index)
    visit(numbered("vci", index), counters.packets_on_vci[index]);
  for (std::size_t index = 0; index < counters.searches.size(); ++index)
    visit(numbered("searches", index), counters.searches[index]);
}

Values values_of(const Counters &counters) {
  Values values;
  for_each_counter(counters, channel_count(), [&](const char *name, std::uint64_t value) {
    values.emplace_back(name, value);
  });
  return values;
}

std::string as_json(const RankStats &stats) {
  std::string text = format(R"({"rank": %d, "process": %d, "thread": %d)", stats.rank, process.rank,
                            stats.thread_num);
  for (const auto &[name, value] : stats.values)
    text += format(R"(, "%s": %lu)", name.c_str(), value);
  return text + "}\n";
}

std::string as_table(const RankStats &stats) {
  std::string text =
      format("weft: rank %d (process %d, thread %d)\n", stats.rank, process.rank, stats.thread_num);
  for (const auto &[name, value] : stats.values)
    if (value != 0 || !name.starts_with("searches."))
      text += format("  %-26s %14lu\n", name.c_str(), value);
  return text;
}

int open_stats_file(int flags) {
  const int file = open(settings.stats_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (file < 0)
    fatal("WEFT_STATS: cannot write to %s: %s", settings.stats_file.c_str(), strerror(errno));
  return file;
}

} // namespace

void prepare_stats() {
  if (!settings.stats_file.empty() && process.rank == 0)
    close(open_stats_file(O_TRUNC));
}

void set_aside_stats(const Parent &parent) {
  const std::lock_guard guard(collecting);
  for (const Member *member : parent.members)
    if (member->counters != nullptr && member->team != nullptr) {
      collected.push_back({member->team->rank, member->thread_num, values_of(*member->counters)});
      member->counters->clear();
    }
}

void report_stats() {
  if (settings.stats == StatsFormat::Off)
    return;
  for (const Parent *parent : Parent::all())
    set_aside_stats(*parent);
  const int file = settings.stats_file.empty() ? STDERR_FILENO : open_stats_file(O_APPEND);
  // One write for each rank, so that the processes' reports do not mix.
  for (const RankStats &stats : collected) {
    const std::string text = settings.stats == StatsFormat::Json ? as_json(stats) : as_table(stats);
    if (write(file, text.data(), text.size()) < 0)
      fatal("WEFT_STATS: cannot write the report: %s", strerror(errno));
  }
  if (file != STDERR_FILENO)
    close(file);
}

long long read_counter(const Counters &counters, std::string_view name) {
  if (name.starts_with("vci.")) {
    std::size_t index = 0;
    const auto [end, error] = std::from_chars(name.begin() + 4, name.end(), index);
    const bool exists = error == std::errc() && end == name.end() && index < max_vcis;
    return exists ? static_cast<long long>(counters.packets_on_vci[index]) : -1;
  }
  long long found = -1;
  for_each_counter(counters, 0, [&](std::string_view known, std::uint64_t value) {
    if (known == name)
      found = static_cast<long long>(value);
  });
  return found;
}

} // namespace weft
