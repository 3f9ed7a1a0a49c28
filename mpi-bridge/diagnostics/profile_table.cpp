#include "diagnostics/profile_table.h"

#include "base/error.h"
#include "base/process.h"
#include "host/text_exchange.h"

#include <algorithm>
#include <iomanip>
#include <map>
#include <sstream>

namespace weft {
namespace {

constexpr std::size_t most_rank_rows = 8;
constexpr std::size_t most_call_rows = 8;

double seconds_of(Nanoseconds time) { return static_cast<double>(time) / second; }

class JobProfile {
public:
  void add(const RankTime &time) {
    RankTime &sum = ranks_.try_emplace(time.rank, RankTime{time.rank, 0, 0, 0}).first->second;
    sum.computing += time.computing;
    sum.waiting += time.waiting;
    sum.lending += time.lending;
  }
  void add(const CallCost &cost) {
    CallCost &sum =
        calls_.try_emplace({cost.call, cost.place}, CallCost{cost.call, cost.place, 0, 0})
            .first->second;
    sum.time += cost.time;
    sum.calls += cost.calls;
  }

  std::string encoded() const {
    std::ostringstream text;
    text << ranks_.size() << '\n';
    for (const auto &[rank, time] : ranks_)
      text << rank << ' ' << time.computing << ' ' << time.waiting << ' ' << time.lending << '\n';
    for (const auto &[key, cost] : calls_)
      text << cost.time << ' ' << cost.calls << ' ' << cost.call << ' ' << std::quoted(cost.place)
           << '\n';
    return text.str();
  }
  void add_encoded(const std::string &encoded) {
    std::istringstream text(encoded);
    std::size_t ranks = 0;
    text >> ranks;
    for (RankTime time{};
         ranks-- != 0 && text >> time.rank >> time.computing >> time.waiting >> time.lending;)
      add(time);
    for (CallCost cost{}; text >> cost.time >> cost.calls >> cost.call >> std::quoted(cost.place);)
      add(cost);
  }

  std::string table() const { return ranks_.empty() ? "" : rank_table() + call_table(); }

private:
  std::string rank_table() const;
  std::string call_table() const;

  std::map<int, RankTime> ranks_;
  std::map<std::pair<std::string, std::string>, CallCost> calls_;
};

// Of many ranks, those that compute most and least stand for the others.
std::string JobProfile::rank_table() const {
  std::vector<RankTime> rows;
  rows.reserve(ranks_.size());
  for (const auto &[rank, time] : ranks_)
    rows.push_back(time);
  const bool lends = std::ranges::any_of(rows, &RankTime::lending);
  const auto row = [&](const std::string &name, const RankTime &time) {
    return format("  %-12s %11.3f %11.3f", name.c_str(), seconds_of(time.computing),
                  seconds_of(time.waiting)) +
           (lends ? format(" %11.3f\n", seconds_of(time.lending)) : "\n");
  };
  std::string text = format("weft: seconds of each rank\n  %-12s %11s %11s%s\n", "rank",
                            "computing", "waiting", lends ? "     lending" : "");
  if (rows.size() > most_rank_rows)
    std::ranges::stable_sort(rows, std::greater(), &RankTime::computing);
  const std::size_t half = most_rank_rows / 2;
  const auto others = static_cast<Nanoseconds>(rows.size() - most_rank_rows);
  RankTime mean{};
  for (std::size_t index = 0; index < rows.size(); ++index) {
    const RankTime &time = rows[index];
    if (index < half || index + half >= rows.size()) {
      text += row(std::to_string(time.rank), time);
      continue;
    }
    mean = {0, mean.computing + time.computing / others, mean.waiting + time.waiting / others,
            mean.lending + time.lending / others};
    if (index + half + 1 == rows.size())
      text += row(format("%ld others", others), mean);
  }
  return text;
}

std::string JobProfile::call_table() const {
  Nanoseconds total = 1;
  for (const auto &[rank, time] : ranks_)
    total += time.computing + time.waiting + time.lending;
  std::vector<CallCost> rows;
  rows.reserve(calls_.size());
  for (const auto &[key, cost] : calls_)
    rows.push_back(cost);
  std::ranges::stable_sort(rows, std::greater(), &CallCost::time);
  std::erase_if(rows, [&](const CallCost &cost) { return cost.time < total / 1000; });
  rows.resize(std::min(rows.size(), most_call_rows));
  std::string text = format("weft: the costliest MPI calls, over all ranks\n  %9s %6s %11s  %s\n",
                            "seconds", "share", "calls", "function and place");
  for (const CallCost &cost : rows)
    text += format("  %9.3f %5.1f%% %11lu  %s%s%s\n", seconds_of(cost.time),
                   100 * seconds_of(cost.time) / seconds_of(total), cost.calls, cost.call.c_str(),
                   cost.place.empty() ? "" : " at ", cost.place.c_str());
  return text;
}

} // namespace

std::string gather_profile(const std::vector<RankTime> &ranks) {
  JobProfile profile;
  for (const RankTime &time : ranks)
    profile.add(time);
  for (const CallCost &cost : call_costs())
    profile.add(cost);
  if (process.size == 1)
    return profile.table();
  const host::TextExchange exchange;
  if (process.rank != 0)
    exchange.send(profile.encoded(), 0);
  for (int other = 1; process.rank == 0 && other < process.size; ++other)
    profile.add_encoded(exchange.receive(other));
  return process.rank == 0 ? profile.table() : "";
}

} // namespace weft
