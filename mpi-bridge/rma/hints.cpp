#include "rma/hints.h"

#include "host/info.h"

#include <charconv>

namespace weft::rma {
namespace {

constexpr const char *noncontiguous_key = "alloc_shared_noncontig";
constexpr const char *alignment_key = "mpi_minimum_memory_alignment";

std::optional<std::uint32_t> to_number(std::string_view text) {
  std::uint32_t number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

bool is_flag(std::string_view text) { return text == "true" || text == "false"; }
bool is_number(std::string_view text) { return to_number(text).has_value(); }
bool is_power_of_two(std::string_view text) {
  return std::has_single_bit(to_number(text).value_or(0));
}
bool is_operator_promise(std::string_view text) {
  return text == "same_op" || text == "same_op_no_op";
}
bool is_ordering(std::string_view text) {
  if (text == "none")
    return true;
  for (;; text.remove_prefix(4)) {
    const std::string_view order = text.substr(0, text.find(','));
    if (order != "rar" && order != "raw" && order != "war" && order != "waw")
      return false;
    if (order.size() == text.size())
      return true;
  }
}

struct Key {
  const char *name;
  const char *initial;
  bool (*accepts)(std::string_view);
};

constexpr std::array keys{
    Key{"no_locks", "false", is_flag},
    Key{"accumulate_ordering", "rar,raw,war,waw", is_ordering},
    Key{"accumulate_ops", "same_op_no_op", is_operator_promise},
    Key{"mpi_accumulate_granularity", "0", is_number},
    Key{"same_size", "false", is_flag},
    Key{"same_disp_unit", "false", is_flag},
    Key{noncontiguous_key, "false", is_flag},
    Key{alignment_key, "64", is_power_of_two},
};

} // namespace

WindowHints::WindowHints() {
  for (const Key &key : keys)
    values_[key.name] = key.initial;
}

void WindowHints::update(MPI_Info info) {
  for (const Key &key : keys)
    if (const std::optional<std::string> value = info_value(info, key.name);
        value && key.accepts(*value))
      values_[key.name] = *value;
}

MPI_Info WindowHints::to_info() const {
  InfoEntries entries;
  for (const Key &key : keys)
    entries.emplace_back(key.name, values_.at(key.name));
  return make_info(entries);
}

MemoryRequest WindowHints::request_for(std::size_t size) const {
  return {size, to_number(values_.at(alignment_key)).value_or(1),
          values_.at(noncontiguous_key) == "true"};
}

} // namespace weft::rma
