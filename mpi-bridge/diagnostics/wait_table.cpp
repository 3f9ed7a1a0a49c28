#include "diagnostics/wait_table.h"

#include "base/error.h"

#include <algorithm>
#include <map>
#include <span>

namespace weft {
namespace {

constexpr std::size_t most_table_lines = 8;
constexpr std::size_t most_ranges = 4;
constexpr std::size_t most_ranks_in_cycle = 8;

using Rows = std::vector<const WaitRow *>;

std::string subject_of(const Rows &rows) {
  const bool are_ranks = rows.front()->rank != WaitRow::no_rank;
  std::vector<int> numbers;
  for (const WaitRow *row : rows)
    if (const int number = are_ranks ? row->rank : row->process;
        numbers.empty() || numbers.back() != number)
      numbers.push_back(number);
  const bool is_one = numbers.size() == 1;
  return (are_ranks ? (is_one ? "rank " : "ranks ") : (is_one ? "process " : "processes ")) +
         as_ranges(numbers);
}

// The first row speaks for all.
std::string line_of(const Rows &rows) {
  const WaitRow &first = *rows.front();
  std::string text = format("\n  %s: %s", subject_of(rows).c_str(), first.place.data());
  const bool are_alike =
      std::ranges::all_of(rows, [&](auto *row) { return row->awaited == first.awaited; });
  if (first.awaited[0] != '\0')
    text += are_alike ? format(", for %s", first.awaited.data())
                      : format("; rank %d for %s, and so on", first.rank, first.awaited.data());
  const auto holder =
      std::ranges::find_if(rows, [](auto *row) { return row->unmatched[0] != '\0'; });
  if (holder != rows.end())
    text +=
        format("\n    rank %d has not received %s", (*holder)->rank, (*holder)->unmatched.data());
  return text;
}

// A rank that the row waits for, and that is not in the same collective.
int blocker_of(const WaitRow &row, const std::map<int, const WaitRow *> &by_rank) {
  const auto blocks = [&](const WaitRow *other) {
    return row.collective == 0 || other->collective != row.collective;
  };
  for (const int rank : std::span(row.needed).first(row.needs))
    for (auto each = rank == WaitRow::any_rank ? by_rank.begin() : by_rank.find(rank);
         each != by_rank.end() && (rank == WaitRow::any_rank || each->first == rank); ++each)
      if (blocks(each->second))
        return each->first;
  return WaitRow::no_rank;
}

// Follows the ranks from each row until one comes again.
std::vector<int> find_cycle(const std::vector<WaitRow> &rows) {
  std::map<int, const WaitRow *> by_rank;
  for (const WaitRow &row : rows)
    if (row.rank != WaitRow::no_rank)
      by_rank.try_emplace(row.rank, &row);
  std::map<int, int> reached_from;
  for (const auto &[start, unused] : by_rank) {
    std::vector<int> path;
    int rank = start;
    for (; rank != WaitRow::no_rank && reached_from.try_emplace(rank, start).second;
         rank = blocker_of(*by_rank[rank], by_rank))
      path.push_back(rank);
    if (rank != WaitRow::no_rank && reached_from[rank] == start && !path.empty())
      return {std::ranges::find(path, rank), path.end()};
  }
  return {};
}

std::string line_of_cycle(const std::vector<int> &cycle) {
  if (cycle.empty())
    return "";
  std::string text = "\n  each of these ranks waits for the next: ";
  for (const int rank : std::span(cycle).first(std::min(cycle.size(), most_ranks_in_cycle)))
    text += format("%d -> ", rank);
  if (cycle.size() > most_ranks_in_cycle)
    text += format("(%zu more) -> ", cycle.size() - most_ranks_in_cycle);
  return text + std::to_string(cycle.front());
}

} // namespace

std::string as_ranges(const std::vector<int> &numbers) {
  std::string text;
  std::size_t ranges = 0;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    if (++ranges > most_ranges)
      return text + format(" and %zu more", numbers.size() - first);
    while (last + 1 < numbers.size() && numbers[last + 1] == numbers[last] + 1)
      ++last;
    text += (first != 0 ? ", " : "") + std::to_string(numbers[first]);
    text += last != first ? "-" + std::to_string(numbers[last]) : "";
  }
  return text;
}

std::string tabulate_waits(std::vector<WaitRow> rows) {
  std::ranges::stable_sort(rows, {},
                           [](const WaitRow &row) { return std::pair(row.rank, row.process); });
  std::map<std::pair<bool, std::string_view>, Rows> by_place;
  for (const WaitRow &row : rows)
    by_place[{row.rank == WaitRow::no_rank, row.place.data()}].push_back(&row);
  std::vector<Rows> lines;
  lines.reserve(by_place.size());
  for (auto &[place, alike] : by_place)
    lines.push_back(std::move(alike));
  std::ranges::sort(lines, {},
                    [](const Rows &each) { return std::pair(each.size(), each.front()); });

  std::string text;
  for (std::size_t index = 0; index < lines.size(); ++index)
    if (index + 1 < most_table_lines || index + 1 == lines.size())
      text += line_of(lines[index]);
    else if (index + 1 == most_table_lines)
      text += format("\n  and %zu more places", lines.size() - most_table_lines);
  return text + line_of_cycle(find_cycle(rows));
}

} // namespace weft
