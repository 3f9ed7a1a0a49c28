#include "input.h"

#include "rank.h"

#include <cstdarg>
#include <ext/stdio_sync_filebuf.h>
#include <iostream>
#include <poll.h>
#include <stdio_ext.h>
#include <unistd.h>

namespace weft::ranks {
namespace {

// These stand in for the functions that would use libc's stdin, which is the first rank's.

FILE *own_stdin() { return current_rank ? current_rank->input.stream() : stdin; }

int get_character() { return std::getc(own_stdin()); }

int scan(const char *format, va_list arguments) {
  return std::vfscanf(own_stdin(), format, arguments);
}

int scan_list(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  const int count = scan(format, arguments);
  va_end(arguments);
  return count;
}

ssize_t read_as_rank(int descriptor, char *bytes, std::size_t size) {
  return descriptor == STDIN_FILENO && current_rank ? current_rank->input.read(bytes, size)
                                                    : ::read(descriptor, bytes, size);
}

} // namespace

void Input::bind(Image &image) {
  cookie_io_functions_t functions{};
  functions.read = [](void *input, char *bytes, std::size_t size) {
    return static_cast<Input *>(input)->read(bytes, size);
  };
  functions.seek = [](void *input, off64_t *offset, int whence) {
    *offset = lseek(static_cast<Input *>(input)->descriptor_, *offset, whence);
    return *offset < 0 ? -1 : 0;
  };
  stream_ = fopencookie(this, "r", functions);
  stream_->_fileno = STDIN_FILENO;

  auto *buffer = new __gnu_cxx::stdio_sync_filebuf<char>(stream_);
  if (image.is_original()) {
    variable_ = &stdin;
    std::cin.rdbuf(buffer);
  } else {
    variable_ = static_cast<FILE **>(image.own_variable("stdin", &own_variable_));
    new (image.own_variable("_ZSt3cin", own_cin_)) std::istream(buffer);
  }
  *variable_ = stream_;

  image.rebind("read", read_as_rank);
  image.rebind("getchar", get_character);
  image.rebind("getchar_unlocked", get_character);
  for (const std::string dialect : {"", "__isoc99_", "__isoc23_"}) {
    image.rebind(dialect + "scanf", scan_list);
    image.rebind(dialect + "vscanf", scan);
  }
}

void Input::redirect(FILE *file) {
  if (file_)
    std::fclose(file_);
  file_ = file;
  descriptor_ = file ? fileno(file) : -1;
  __fpurge(stream_);
  std::clearerr(stream_);
}

ssize_t Input::read(char *bytes, std::size_t size) const {
  if (descriptor_ < 0)
    return 0;
  // A prompt matters only to someone who has yet to answer.
  pollfd input{descriptor_, POLLIN, 0};
  if (current_rank && poll(&input, 1, 50) == 0)
    current_rank->output.show_prompt();
  return ::read(descriptor_, bytes, size);
}

} // namespace weft::ranks
