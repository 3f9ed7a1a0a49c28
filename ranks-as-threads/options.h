// getopt for one rank.
//
// libc has one parser, whose position within argv cannot be saved. So a rank keeps the calls of
// its current scan, and repeats them on a scratch argv if another rank has used the parser since.
// Results and messages are thus exactly libc's.

#pragma once

#include "image.h"

#include <getopt.h>

namespace weft::ranks {

class Options {
public:
  using Parser = int(int, char *const *, const char *, const option *, int *);

  void bind(Image &image);
  int parse(Parser *parser, int argc, char *const *argv, const char *letters, const option *words,
            int *word_index);

private:
  struct Call {
    Parser *parser;
    int index;
    std::string letters;
    std::vector<option> words;
  };

  bool starts_scan(int argc, char *const *argv) const;
  void restore_parser(Parser *parser, const char *letters);

  // The rank's optind, opterr, optopt and optarg.
  int index_ = 1, prints_errors_ = 1, unknown_letter_ = '?';
  char *argument_ = nullptr;

  char *const *argv_ = nullptr;
  std::vector<char *> first_order_; // of argv, which the parser permutes
  std::vector<Call> calls_;
  bool has_left_first_argument_ = false;
};

} // namespace weft::ranks
