// A rank's standard input, which is empty unless it is rank 0 or has reopened it.

#pragma once

#include "image.h"

#include <cstdio>
#include <istream>

namespace weft::ranks {

class Input {
public:
  void bind(Image &image);

  void read_from(int descriptor) { descriptor_ = descriptor; }
  // Reads the rest from a file that the rank has opened, or nothing. Takes the file over.
  void redirect(FILE *file);

  bool owns(const FILE *stream) const { return stream == stream_; }
  // The value of the rank's `stdin`.
  FILE *stream() const { return *variable_; }
  ssize_t read(char *bytes, std::size_t size) const;

private:
  int descriptor_ = -1;
  FILE *file_ = nullptr;
  FILE *stream_ = nullptr;
  FILE **variable_ = nullptr;
  FILE *own_variable_ = nullptr;
  alignas(std::istream) std::byte own_cin_[sizeof(std::istream)];
};

} // namespace weft::ranks
