#include "io/hints.h"

#include "base/error.h"
#include "host/info.h"
#include "io/hints_file.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <strings.h>

namespace weft::io {
namespace {

constexpr std::array choice_names{"automatic", "enable", "disable"};

// Each of these reads a value, and leaves the result as it is if that fails.

bool read_choice(const std::string &word, Choice &result) {
  const auto *name = std::ranges::find_if(
      choice_names, [&](const char *each) { return strcasecmp(word.c_str(), each) == 0; });
  if (name != choice_names.end())
    result = static_cast<Choice>(name - choice_names.begin());
  return name != choice_names.end();
}

bool read_flag(const std::string &word, bool &result) {
  const bool is_true = strcasecmp(word.c_str(), "true") == 0 || word == "1";
  if (!is_true && strcasecmp(word.c_str(), "false") != 0 && word != "0")
    return false;
  result = is_true;
  return true;
}

bool read_number(const std::string &word, int &result, int least, int base = 10) {
  int number = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), number, base);
  if (error != std::errc{} || *end != '\0' || number < least)
    return false;
  result = number;
  return true;
}

struct HintKey {
  const char *name;
  bool (*read)(const std::string &word, FileHints &hints);
  std::string (*show)(const FileHints &hints);
};

template <Choice FileHints::*Member> constexpr HintKey choice_key(const char *name) {
  return {name, [](const auto &word, FileHints &hints) { return read_choice(word, hints.*Member); },
          [](const FileHints &hints) -> std::string {
            return choice_names[static_cast<int>(hints.*Member)];
          }};
}

template <int FileHints::*Member> constexpr HintKey buffer_key(const char *name) {
  return {name,
          [](const auto &word, FileHints &hints) {
            const bool is_valid = read_number(word, hints.*Member, 1);
            hints.*Member = std::max(hints.*Member, 512);
            return is_valid;
          },
          [](const FileHints &hints) { return std::to_string(hints.*Member); }};
}

template <int Striping::*Member, int Least> constexpr HintKey striping_key(const char *name) {
  return {name,
          [](const auto &word, FileHints &hints) {
            return read_number(word, hints.striping.*Member, Least);
          },
          [](const FileHints &hints) { return std::to_string(hints.striping.*Member); }};
}

// Of two that contradict each other, the later one counts.
constexpr std::array hint_keys{
    HintKey{"collective_buffering",
            [](const auto &word, FileHints &hints) {
              bool merges = true;
              if (!read_flag(word, merges))
                return false;
              hints.merge_reads = hints.merge_writes = merges ? Choice::Automatic : Choice::Disable;
              return true;
            },
            [](const FileHints &hints) -> std::string {
              return hints.merge_reads != Choice::Disable || hints.merge_writes != Choice::Disable
                         ? "true"
                         : "false";
            }},
    choice_key<&FileHints::merge_reads>("romio_cb_read"),
    choice_key<&FileHints::merge_writes>("romio_cb_write"),
    HintKey{"romio_no_indep_rw",
            [](const auto &word, FileHints &hints) {
              if (!read_flag(word, hints.only_collectives))
                return false;
              if (hints.only_collectives)
                hints.merge_reads = hints.merge_writes = Choice::Enable;
              return true;
            },
            [](const FileHints &hints) -> std::string {
              return hints.only_collectives ? "true" : "false";
            }},
    choice_key<&FileHints::sieve_reads>("romio_ds_read"),
    choice_key<&FileHints::sieve_writes>("romio_ds_write"),
    choice_key<&FileHints::sync_waits>("romio_synchronized_flush"),
    buffer_key<&FileHints::merge_buffer>("cb_buffer_size"),
    buffer_key<&FileHints::read_buffer>("ind_rd_buffer_size"),
    buffer_key<&FileHints::write_buffer>("ind_wr_buffer_size"),
    HintKey{
        "cb_nodes",
        [](const auto &word, FileHints &hints) { return read_number(word, hints.aggregators, 1); },
        [](const FileHints &hints) { return std::to_string(hints.aggregators); }},
    HintKey{"cb_config_list",
            [](const auto &word, FileHints &hints) {
              const std::string count = word == "*:*"            ? std::to_string(INT32_MAX)
                                        : word.starts_with("*:") ? word.substr(2)
                                                                 : "";
              return read_number(count, hints.aggregators_in_a_process, 1);
            },
            [](const FileHints &hints) {
              const int count = hints.aggregators_in_a_process;
              return "*:" + (count == INT32_MAX ? "*" : std::to_string(count));
            }},
    striping_key<&Striping::unit, 0>("striping_unit"),
    striping_key<&Striping::factor, -1>("striping_factor"),
    striping_key<&Striping::first_device, -1>("start_iodevice"),
    HintKey{"file_perm",
            [](const auto &word, FileHints &hints) {
              const bool is_valid = read_number(word, hints.permissions, 1, 8);
              hints.permissions &= 0777;
              return is_valid;
            },
            [](const FileHints &hints) { return format("%04o", hints.permissions); }},
};

} // namespace

const FileHints &FileHints::of_site() {
  static const FileHints site = [] {
    FileHints hints;
    const std::map<std::string, HintLine> lines = read_hints_file();
    for (const HintKey &key : hint_keys)
      if (const auto found = lines.find(key.name);
          found != lines.end() && !key.read(found->second.value, hints))
        warn("%s: '%s' is no value that Weft knows for %s, which stays %s",
             found->second.place.c_str(), found->second.value.c_str(), key.name,
             key.show(hints).c_str());
    return hints;
  }();
  return site;
}

void FileHints::update(MPI_Info info) {
  for (const HintKey &key : hint_keys)
    if (std::optional<std::string> word = info_value(info, key.name)) {
      std::erase(*word, ' ');
      key.read(*word, *this);
    }
}

MPI_Info FileHints::to_info(const std::string &filename) const {
  InfoEntries entries;
  for (const HintKey &key : hint_keys)
    entries.emplace_back(key.name, key.show(*this));
  if (filename.size() < MPI_MAX_INFO_VAL)
    entries.emplace_back("filename", filename);
  return make_info(entries);
}

} // namespace weft::io
