#include "command_line.h"

#include <algorithm>
#include <charconv>
#include <fstream>
#include <iomanip>
#include <span>
#include <sstream>
#include <stdexcept>
#include <utility>

namespace weft {
namespace {

constexpr int largestCount = 9999999;

bool isAmong(const std::string &name, std::string_view list) {
  return (" " + std::string(list) + " ").find(" " + name + " ") != std::string::npos;
}

std::size_t valuesOf(const std::string &name) {
  if (isAmong(name, "genv env"))
    return 2;
  if (name.ends_with("-pattern") ||
      isAmong(name, "n t f g ppn wdir iface usize rmk demux rankmap localhost genvlist envlist "
                    "host hosts hostlist hostfile machine machines machinelist machinefile "
                    "launcher launcher-exec bootstrap bootstrap-exec bind-to binding map-by "
                    "membind topolib outfile errfile output-from nameserver order-nodes configfile "
                    "memory-alloc-kinds gpus-per-proc gpu-subdevs-per-proc"))
    return 1;
  if (name.starts_with("enable-") || name.starts_with("disable-") ||
      isAmong(name, "l v help version show info verbose debug profile genvnone genvall envnone "
                    "envall prepend-rank report-bindings hybrid-hosts ranks-as-threads processes "
                    "pmi-port print-all-exitcodes skip-launch-node"))
    return 0;
  throw std::invalid_argument("unknown option '-" + name + "'");
}

/// Takes it off the front of `words`.
Option takeOption(std::span<const std::string> &words) {
  const std::string word = words.front().substr(words.front().starts_with("--") ? 2 : 1);
  words = words.subspan(1);
  const std::size_t equals = word.find('=');
  Option option{word.substr(0, equals), {}};
  option.name = option.name == "np" ? "n" : option.name == "h" ? "help" : option.name;
  if (equals != std::string::npos)
    option.values.push_back(word.substr(equals + 1));
  const std::size_t count = valuesOf(option.name);
  if (option.values.size() > count)
    throw std::invalid_argument("-" + option.name + " takes no value");
  // -genv NAME=VALUE has both in one word.
  for (; option.values.size() < count &&
         (option.values.empty() || option.values[0].find('=') == std::string::npos);
       words = words.subspan(1)) {
    if (words.empty())
      throw std::invalid_argument("-" + option.name + " needs a value");
    option.values.push_back(words.front());
  }
  return option;
}

/// Each line is a segment, and '#' starts a comment.
Words wordsOfConfigFile(const std::string &path) {
  std::ifstream file(path);
  if (!file)
    throw std::invalid_argument("cannot read the -configfile '" + path + "'");
  Words words;
  for (std::string line; std::getline(file, line);) {
    constexpr std::string_view byteOrderMark = "\xef\xbb\xbf";
    line.erase(0, line.starts_with(byteOrderMark) ? byteOrderMark.size() : 0);
    std::istringstream rest(line.substr(0, line.find('#')));
    bool isFirst = true;
    for (std::string word; rest >> std::quoted(word); isFirst = false) {
      if (isFirst && !words.empty() && words.back() != ":" && word != ":")
        words.emplace_back(":");
      words.push_back(word);
    }
  }
  return words;
}

} // namespace

Option *Segment::find(std::string_view name) {
  const auto found = std::ranges::find(options.rbegin(), options.rend(), name, &Option::name);
  return found != options.rend() ? &*found : nullptr;
}

std::vector<Segment> parseCommandLine(Words words) {
  std::vector<Segment> segments(1);
  bool hasReadFile = false;
  for (std::span<const std::string> rest = words;; segments.emplace_back()) {
    Segment &segment = segments.back();
    while (!rest.empty() && rest.front().starts_with('-') && rest.front() != "--") {
      const Option option = takeOption(rest);
      if (option.name == "configfile") {
        if (!rest.empty() || std::exchange(hasReadFile, true))
          throw std::invalid_argument("-configfile names the programs, and must come last");
        rest = words = wordsOfConfigFile(option.values[0]);
        continue;
      }
      segment.options.push_back(option);
      if (isAmong(option.name, "help version info"))
        return {segment};
    }
    rest = rest.subspan(!rest.empty() && rest.front() == "--" ? 1 : 0);
    segment.program.assign(rest.begin(), std::ranges::find(rest, ":"));
    if (segment.program.empty())
      throw std::invalid_argument("no program to run");
    if (segment.program.size() == rest.size())
      return segments;
    rest = rest.subspan(segment.program.size() + 1);
  }
}

int countIn(const std::string &text, const std::string &what) {
  std::string word, more;
  std::istringstream(text) >> word >> more;
  int count = 0;
  const char *const end = word.data() + word.size();
  if (std::from_chars(word.data(), end, count).ptr != end || !more.empty() || count < 1 ||
      count > largestCount)
    throw std::invalid_argument(what + " must be a whole number from 1 to " +
                                std::to_string(largestCount) + ", not '" + text + "'");
  return count;
}

bool isBlindToProcesses(const Option &option) {
  return isAmong(option.name, "n genv env genvlist envlist genvnone envnone genvall envall wdir "
                              "iface usize demux nameserver memory-alloc-kinds");
}

} // namespace weft
