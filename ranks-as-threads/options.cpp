#include "options.h"

#include "rank.h"

#include <algorithm>
#include <mutex>

// What <unistd.h> makes of getopt under strict POSIX.
extern "C" int __posix_getopt(int, char *const *, const char *) noexcept;

namespace weft::ranks {
namespace {

std::mutex parser_mutex;
const Options *last_user = nullptr;

template <auto parser>
int ignoring_words(int argc, char *const *argv, const char *letters, const option *, int *) {
  return parser(argc, argv, letters);
}

template <Options::Parser *parser>
int parse_words(int argc, char *const *argv, const char *letters, const option *words, int *index) {
  // A forked child has only the rank that forked it, and nothing says which that was.
  Rank &rank = current_rank ? *current_rank : local_ranks().front();
  return rank.options.parse(parser, argc, argv, letters, words, index);
}

template <auto parser> int parse_letters(int argc, char *const *argv, const char *letters) {
  return parse_words<ignoring_words<parser>>(argc, argv, letters, nullptr, nullptr);
}

// A copy that sets none of the program's flags.
std::vector<option> without_effects(const option *words) {
  static int unused_flag;
  std::vector<option> copy;
  for (; words && words->name; ++words)
    copy.push_back({words->name, words->has_arg, words->flag ? &unused_flag : nullptr, words->val});
  if (words)
    copy.emplace_back();
  return copy;
}

} // namespace

void Options::bind(Image &image) {
  image.rebind("optind", &index_);
  image.rebind("opterr", &prints_errors_);
  image.rebind("optopt", &unknown_letter_);
  image.rebind("optarg", &argument_);
  image.rebind("getopt", parse_letters<getopt>);
  image.rebind("__posix_getopt", parse_letters<__posix_getopt>);
  image.rebind("getopt_long", parse_words<getopt_long>);
  image.rebind("getopt_long_only", parse_words<getopt_long_only>);
}

bool Options::starts_scan(int argc, char *const *argv) const {
  return argv != argv_ || argc != std::ssize(first_order_) || index_ == 0 ||
         (index_ == 1 && has_left_first_argument_);
}

void Options::restore_parser(Parser *parser, const char *letters) {
  std::vector<char *> scratch = first_order_;
  const int count = static_cast<int>(scratch.size());
  scratch.push_back(nullptr);
  opterr = 0;
  optind = 0; // resets the parser
  parser(1, scratch.data(), calls_.empty() ? letters : calls_.front().letters.c_str(), nullptr,
         nullptr);
  for (const Call &call : calls_) {
    optind = call.index;
    call.parser(count, scratch.data(), call.letters.c_str(),
                call.words.empty() ? nullptr : call.words.data(), nullptr);
  }
}

int Options::parse(Parser *parser, int argc, char *const *argv, const char *letters,
                   const option *words, int *word_index) {
  const std::lock_guard lock(parser_mutex);
  if (starts_scan(argc, argv)) {
    argv_ = argv;
    first_order_.assign(argv, argv + std::max(argc, 0));
    calls_.clear();
  }
  if (calls_.empty() || last_user != this)
    restore_parser(parser, letters);
  last_user = this;
  calls_.push_back({parser, index_, letters, without_effects(words)});

  optind = index_;
  opterr = prints_errors_;
  const int result = parser(argc, argv, letters, words, word_index);
  index_ = optind;
  argument_ = optarg;
  if (result == '?' || result == ':')
    unknown_letter_ = optopt;
  has_left_first_argument_ = result == -1 || index_ > 1;
  // As a shared library that parses options itself expects to find them.
  optind = opterr = 1;
  return result;
}

} // namespace weft::ranks
