// Standard output and standard error, passed on in whole lines.
//
// stdout and stderr become unbuffered streams that hand their bytes to the calling thread's rank,
// so they serve every function that prints, in shared libraries too.

#pragma once

#include "image.h"

#include <array>
#include <cstdio>
#include <mutex>
#include <ostream>

namespace weft::ranks {

// Whether this is the stdout or stderr that all ranks share.
bool is_shared(const FILE *stream);

// One rank's part of one stream. Any thread may call it.
class LineWriter {
public:
  explicit LineWriter(int descriptor) : descriptor_(descriptor) {}

  bool write(std::string_view bytes);
  bool has_unfinished_line();
  void write_unfinished_line(bool add_newline);
  // Sends the rest to a file that the rank has opened, or nowhere. Takes the file over.
  void redirect(FILE *file);

private:
  std::mutex mutex_;
  int descriptor_;
  bool is_redirected_ = false;
  FILE *file_ = nullptr;
  std::string line_;
};

class Output {
public:
  static void replace_standard_streams();
  // Over this process's ranks, for standard output and standard error.
  static std::array<int, 2> count_unfinished_lines();
  static void write_unfinished_lines(std::array<bool, 2> add_newline);
  // Waits briefly until the launcher has taken what was written.
  static void wait_for_launcher();

  void bind(Image &image);
  // Before the rank waits for input.
  void show_prompt();

  std::array<LineWriter, 2> writers{LineWriter(1), LineWriter(2)};

private:
  // cout, cerr and clog, whose formats, states and buffers programs change rank by rank.
  alignas(std::ostream) std::byte streams_[3][sizeof(std::ostream)];
};

} // namespace weft::ranks
