#include "base/settings.h"

#include "base/error.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <mpi.h>
#include <numeric>
#include <sstream>
#include <string_view>

namespace weft {
namespace {

struct Variable {
  std::string name;
  std::string text; // as typed
  std::string word; // trimmed and in lower case

  [[noreturn]] void reject(const std::string &allowed) const {
    fail(MPI_ERR_ARG, "%s=%s is not valid; allowed: %s", name.c_str(), text.c_str(),
         allowed.c_str());
  }

  bool is_one_of(std::initializer_list<std::string_view> words) const {
    return std::ranges::find(words, word) != words.end();
  }
  bool is_on() const { return is_one_of({"1", "on", "true", "yes"}); }
  bool is_off() const { return is_one_of({"0", "off", "false", "no"}); }

  bool as_switch() const {
    if (!is_on() && !is_off())
      reject("0 or 1 (also off or on)");
    return is_on();
  }

  bool is_second_of(const char *first, const char *second) const {
    if (!is_one_of({first, second}))
      reject(format("%s or %s", first, second));
    return word == second;
  }
};

std::string trimmed(std::string_view text) {
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  if (first == std::string_view::npos)
    return {};
  return std::string(text.substr(first, text.find_last_not_of(" \t\r\n") - first + 1));
}

std::string normalized(std::string_view text) {
  std::string word = trimmed(text);
  for (char &letter : word)
    letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return word;
}

template <class Number> std::optional<Number> parse_number(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc() || end != text.end())
    return std::nullopt;
  return value;
}

int parse_vcis(const Variable &variable) {
  const std::optional<int> count = parse_number<int>(variable.word);
  if (!count || *count < 1 || *count > max_vcis)
    variable.reject(format("a whole number from 1 to %d", max_vcis));
  return *count;
}

constexpr std::array<std::string_view, 6> network_names{"auto",    "ucx", "ofi",
                                                        "streams", "mpi", "simulated"};

void parse_network(const Variable &variable, Settings &values) {
  std::string_view rest = variable.word;
  const auto next_field = [&] {
    const std::string_view field = rest.substr(0, rest.find(':'));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  };
  const auto *name = std::ranges::find(network_names, next_field());
  values.network = static_cast<NetworkKind>(name - network_names.begin());
  bool is_valid = name != network_names.end();
  if (values.network == NetworkKind::Simulated)
    for (std::uint32_t *number : {&values.network_seed, &values.network_failure_period})
      if (!rest.empty()) {
        const auto parsed = parse_number<std::uint32_t>(next_field());
        is_valid &= parsed.has_value();
        *number = parsed.value_or(0);
      }
  if (!is_valid || !rest.empty())
    variable.reject("auto, ucx, ofi, streams, mpi, or simulated[:SEED[:SENDS_PER_FAILURE]]");
}

std::string describe_network(const Settings &values) {
  const std::string name = name_of(values.network);
  return values.network != NetworkKind::Simulated
             ? name
             : name + format(":%u:%u", values.network_seed, values.network_failure_period);
}

constexpr std::array copy_names{"measured", "cached", "non-temporal", "direct"};

CopyChoice parse_copy(const Variable &variable) {
  const auto *name = std::ranges::find(copy_names, variable.word);
  if (name == copy_names.end())
    variable.reject("measured, cached, non-temporal or direct");
  return static_cast<CopyChoice>(name - copy_names.begin());
}

double parse_timeout(const Variable &variable) {
  std::string_view number = variable.word;
  if (number.ends_with('s'))
    number.remove_suffix(1);
  const std::optional<double> seconds = parse_number<double>(number);
  if (!seconds || !std::isfinite(*seconds) || *seconds < 0)
    variable.reject("a number of seconds such as 30 or 2.5, or 0 for no limit");
  return *seconds;
}

void parse_stats(Variable variable, Settings &values) {
  const std::size_t colon = variable.text.find(':');
  if (colon != std::string::npos) {
    values.stats_file = trimmed(std::string_view(variable.text).substr(colon + 1));
    variable.word = normalized(std::string_view(variable.text).substr(0, colon));
  }
  const bool lacks_file = colon != std::string::npos && values.stats_file.empty();
  if (variable.word == "json" && !lacks_file)
    values.stats = StatsFormat::Json;
  else if ((variable.word == "table" || variable.is_on()) && !lacks_file)
    values.stats = StatsFormat::Table;
  else if (!variable.is_off() || colon != std::string::npos)
    variable.reject("table, json, table:FILE, json:FILE, 1 or 0");
}

std::string parse_trace_file(const Variable &variable) {
  if (variable.is_on())
    variable.reject("the name of a file such as trace.json, or 0");
  return variable.is_off() ? "" : trimmed(variable.text);
}

void apply(const Variable &variable, Settings &values) {
  const std::string &name = variable.name;
  if (name == "WEFT_VCIS")
    values.vcis = parse_vcis(variable);
  else if (name == "WEFT_VCI_POLICY")
    values.vci_policy = variable.is_second_of("dedicated", "round-robin") ? VciPolicy::RoundRobin
                                                                          : VciPolicy::Dedicated;
  else if (name == "WEFT_NETWORK")
    parse_network(variable, values);
  else if (name == "WEFT_PROGRESS")
    values.serial_progress = variable.is_second_of("concurrent", "serial");
  else if (name == "WEFT_MATCHER")
    values.list_matcher = variable.is_second_of("hash", "list");
  else if (name == "WEFT_COPY")
    values.copy = parse_copy(variable);
  else if (name == "WEFT_OPENMP_INTEGRATION")
    values.openmp_integration = variable.as_switch();
  else if (name == "WEFT_CHECK")
    values.check = variable.as_switch();
  else if (name == "WEFT_TIMEOUT")
    values.timeout = parse_timeout(variable);
  else if (name == "WEFT_STATS")
    parse_stats(variable, values);
  else if (name == "WEFT_TRACE")
    values.trace_file = parse_trace_file(variable);
  else if (name == "WEFT_LEND")
    values.lend = variable.as_switch();
}

// The fewest letters to add, drop or change.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t changed = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({changed, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

std::vector<std::string> setting_names() {
  std::vector<std::string> names;
  std::istringstream lines(describe(Settings{}));
  for (std::string line; std::getline(lines, line);)
    names.push_back(line.substr(0, line.find('=')));
  return names;
}

// Builds and module files have WEFT_* variables of their own, so a distant name is left alone.
std::optional<std::string> setting_meant_by(std::string_view name) {
  constexpr std::size_t prefix = std::string_view("WEFT_").size();
  const std::string typed = normalized(name.substr(prefix));
  std::optional<std::string> nearest;
  std::size_t least = SIZE_MAX;
  for (const std::string &setting : setting_names()) {
    const std::string real = normalized(setting.substr(prefix));
    const std::size_t distance = edit_distance(typed, real);
    const bool is_close = distance <= std::max<std::size_t>(2, real.size() / 3) ||
                          typed.find(real) != std::string::npos ||
                          (typed.size() >= 4 && real.find(typed) != std::string::npos);
    if (is_close && distance < least) {
      least = distance;
      nearest = setting;
    }
  }
  return nearest;
}

} // namespace

bool asks_for_lending(const char *const *environment) {
  try {
    return parse_settings(environment).lend;
  } catch (const Error &) {
    return false;
  }
}

std::vector<std::string> find_misspelt_settings(const char *const *environment) {
  std::vector<std::string> doubts;
  for (; *environment != nullptr; ++environment) {
    const std::string name(*environment, std::strcspn(*environment, "="));
    if (!normalized(name).starts_with("weft_"))
      continue;
    if (const std::optional<std::string> meant = setting_meant_by(name); meant && meant != name)
      doubts.push_back(format("%s is not a setting and is ignored; did you mean %s?", name.c_str(),
                              meant->c_str()));
  }
  return doubts;
}

Settings parse_settings(const char *const *environment) {
  Settings values;
  for (; *environment != nullptr; ++environment) {
    const std::string_view entry = *environment;
    const std::size_t equals = entry.find('=');
    if (!entry.starts_with("WEFT_") || equals == std::string_view::npos)
      continue;
    const std::string_view text = entry.substr(equals + 1);
    const Variable variable{std::string(entry.substr(0, equals)), std::string(text),
                            normalized(text)};
    if (!variable.word.empty()) // an empty value means the default
      apply(variable, values);
  }
  return values;
}

std::string name_of(NetworkKind kind) {
  return std::string(network_names.at(static_cast<std::size_t>(kind)));
}

std::string describe(const Settings &values) {
  std::string stats = "0";
  if (values.stats != StatsFormat::Off)
    stats = (values.stats == StatsFormat::Json ? "json" : "table") +
            (values.stats_file.empty() ? "" : ":" + values.stats_file);
  return format(
      "WEFT_NETWORK=%s\nWEFT_VCIS=%s\nWEFT_VCI_POLICY=%s\nWEFT_PROGRESS=%s\nWEFT_MATCHER=%s\n"
      "WEFT_COPY=%s\nWEFT_OPENMP_INTEGRATION=%d\nWEFT_STATS=%s\nWEFT_CHECK=%d\nWEFT_TIMEOUT=%g\n"
      "WEFT_LEND=%d\nWEFT_TRACE=%s\n",
      describe_network(values).c_str(), values.vcis ? std::to_string(*values.vcis).c_str() : "",
      values.vci_policy == VciPolicy::RoundRobin ? "round-robin" : "dedicated",
      values.serial_progress ? "serial" : "concurrent", values.list_matcher ? "list" : "hash",
      copy_names.at(static_cast<std::size_t>(values.copy)), values.openmp_integration ? 1 : 0,
      stats.c_str(), values.check ? 1 : 0, values.timeout, values.lend ? 1 : 0,
      values.trace_file.c_str());
}

} // namespace weft
