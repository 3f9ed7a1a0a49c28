#include "diagnostics/stats.h"

#include "diagnostics/json.h"
#include "diagnostics/profile_table.h"
#include "net/network.h"
#include "openmp/time_account.h"

#include <cerrno>
#include <charconv>
#include <cmath>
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

  Nanoseconds time_of(Counter counter) const {
    return static_cast<Nanoseconds>(values[static_cast<std::size_t>(counter)].second);
  }
};

// Below these, lending is not worth trying.
constexpr double least_lending_gain = 1.1;
constexpr Nanoseconds least_job_for_hint = 10 * millisecond;

std::mutex collecting;
std::vector<RankStats> collected;
Nanoseconds stats_start = 0;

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

std::string as_ratio(double ratio) { return json_thousandths(std::llround(ratio * 1000)); }

std::string as_json(const RankStats &stats, const LoadBalance &load, bool with_hint) {
  std::string text = format(R"({"rank": %d, "process": %d, "thread": %d)", stats.rank, process.rank,
                            stats.thread_num);
  for (const auto &[name, value] : stats.values)
    text += format(R"(, "%s": %lu)", name.c_str(), value);
  text += format(R"(, "load_balance": %s, "efficiency": %s)", as_ratio(load.balance).c_str(),
                 as_ratio(load.efficiency).c_str());
  if (with_hint)
    text += format(R"(, "speedup_with_WEFT_LEND": %s)", as_ratio(load.lending_gain).c_str());
  return text + "}\n";
}

int open_stats_file(int flags) {
  const int file = open(settings.stats_file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | flags, 0666);
  if (file < 0)
    fatal("WEFT_STATS: cannot write to %s: %s", settings.stats_file.c_str(), strerror(errno));
  return file;
}

bool suggests_lending(const LoadBalance &load, const ProcessSummary &own) {
  return !settings.lend && load.lending_gain >= least_lending_gain &&
         own.elapsed >= least_job_for_hint;
}

void write_stats(int file, const std::string &text) {
  if (write(file, text.data(), text.size()) < 0)
    fatal("WEFT_STATS: cannot write the report: %s", strerror(errno));
}

} // namespace

void prepare_stats() {
  stats_start = now();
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

void summarize_stats(ProcessSummary &summary) {
  if (settings.stats == StatsFormat::Off)
    return;
  summary.profiles = settings.stats == StatsFormat::Table;
  for (const Parent *parent : Parent::all())
    set_aside_stats(*parent);
  // Regions over several parents may have had the same threads.
  std::map<int, Nanoseconds> busy_by_thread;
  for (const RankStats &stats : collected) {
    busy_by_thread[stats.thread_num] +=
        stats.time_of(Counter::computing_nanoseconds) + stats.time_of(Counter::lending_nanoseconds);
    summary.waiting += stats.time_of(Counter::waiting_nanoseconds);
  }
  for (const auto &[thread_num, busy] : busy_by_thread) {
    ++summary.ranks;
    summary.busy += busy;
    summary.longest_busy = std::max(summary.longest_busy, busy);
  }
  if (summary.ranks == 0)
    return;
  const ProcessLoad load = process_load();
  summary.elapsed = now() - stats_start;
  summary.any_busy = load.any_busy;
  const Nanoseconds unused = std::max<Nanoseconds>(load.any_busy * summary.ranks - summary.busy, 0);
  summary.avoidable = std::min(unused, load.long_waits) / summary.ranks;
}

void report_stats(std::span<const ProcessSummary> processes) {
  std::vector<RankTime> times;
  times.reserve(collected.size());
  for (const RankStats &stats : collected)
    times.push_back({stats.rank, stats.time_of(Counter::computing_nanoseconds),
                     stats.time_of(Counter::waiting_nanoseconds),
                     stats.time_of(Counter::lending_nanoseconds)});
  const std::string profile =
      std::ranges::any_of(processes, &ProcessSummary::profiles) ? gather_profile(times) : "";
  if (settings.stats == StatsFormat::Off && profile.empty())
    return;
  const LoadBalance load = load_balance_of(processes);
  const bool has_hint = suggests_lending(load, processes[process.rank]);
  const bool is_json = settings.stats == StatsFormat::Json;
  const int file = settings.stats_file.empty() ? STDERR_FILENO : open_stats_file(O_APPEND);
  // One write for each rank, so that the processes' reports do not mix.
  if (is_json)
    for (const RankStats &stats : collected)
      write_stats(file, as_json(stats, load, has_hint));
  else if (!profile.empty())
    write_stats(file, profile + format("weft: load balance %s (mean busy time over the longest), "
                                       "efficiency %s (busy share of all time)\n",
                                       as_ratio(load.balance).c_str(),
                                       as_ratio(load.efficiency).c_str()));
  // JSON on standard error must stay JSON.
  if (process.rank == 0 && has_hint && !(is_json && file == STDERR_FILENO)) {
    const std::string hint =
        format("weft: ranks waited while others of their node were busy; if that work is in "
               "OpenMP regions or tasks, WEFT_LEND=1 could make the job up to %s times as fast\n",
               as_ratio(load.lending_gain).c_str());
    write_stats(is_json ? STDERR_FILENO : file, hint);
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
