#include "io/hints.h"

#include "base/error.h"
#include "host/info.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <strings.h>

namespace weft::io {
namespace {

constexpr std::array choice_names{"automatic", "enable", "disable"};

struct NamedChoice {
  const char *key;
  Choice FileHints::*choice;
};

constexpr std::array<NamedChoice, 4> named_choices{{
    {"romio_cb_read", &FileHints::merge_reads},
    {"romio_cb_write", &FileHints::merge_writes},
    {"romio_ds_read", &FileHints::sieve_reads},
    {"romio_ds_write", &FileHints::sieve_writes},
}};

std::string word_of(MPI_Info info, const char *key) {
  std::string value = info_value(info, key).value_or("");
  std::erase(value, ' ');
  return value;
}

std::optional<int> positive_number(MPI_Info info, const char *key, int base = 10) {
  const std::string word = word_of(info, key);
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, base);
  return error == std::errc{} && *end == '\0' && number > 0 ? std::optional(number) : std::nullopt;
}

} // namespace

void FileHints::update(MPI_Info info) {
  if (info == MPI_INFO_NULL)
    return;
  if (const std::optional<bool> buffering = info_flag(info, "collective_buffering"))
    merge_reads = merge_writes = *buffering ? Choice::Automatic : Choice::Disable;
  for (const auto &[key, choice] : named_choices) {
    const std::string word = word_of(info, key);
    for (std::size_t index = 0; index < choice_names.size(); ++index)
      if (strcasecmp(word.c_str(), choice_names[index]) == 0)
        this->*choice = static_cast<Choice>(index);
  }
  aggregators = positive_number(info, "cb_nodes").value_or(aggregators);
  if (const std::optional<int> size = positive_number(info, "cb_buffer_size"))
    buffer_size = std::max(*size, 512);
  if (const std::optional<int> bits = positive_number(info, "file_perm", 8))
    permissions = *bits & 0777;
}

MPI_Info FileHints::to_info(const std::string &filename) const {
  const bool buffering = merge_reads != Choice::Disable || merge_writes != Choice::Disable;
  InfoEntries entries{{"collective_buffering", buffering ? "true" : "false"},
                      {"cb_buffer_size", std::to_string(buffer_size)},
                      {"cb_nodes", std::to_string(aggregators)},
                      {"file_perm", format("%04o", permissions)}};
  if (filename.size() < MPI_MAX_INFO_VAL)
    entries.emplace_back("filename", filename);
  for (const auto &[key, choice] : named_choices)
    entries.emplace_back(key, choice_names[static_cast<int>(this->*choice)]);
  return make_info(entries);
}

} // namespace weft::io
