#include "output.h"

#include "linkage.h"
#include "rank.h"
#include "wide_output.h"

#include <cerrno>
#include <climits>
#include <ext/stdio_sync_filebuf.h>
#include <iostream>
#include <list>
#include <sys/ioctl.h>
#include <sys/stat.h>

namespace weft::ranks {
namespace {

constexpr std::size_t longest_line = std::size_t{16} << 20;

FILE *shared_streams[2];

LineWriter &writer_for(const FILE *stream) {
  return current_rank->output.writers[stream == shared_streams[1]];
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR)
      return false;
    bytes.remove_prefix(written < 0 ? 0 : written);
  }
  return true;
}

// A pipe keeps a write of up to PIPE_BUF in one piece, so the launcher never reads half a line.
bool write_lines(int descriptor, std::string_view lines) {
  static std::mutex long_lines;
  const std::lock_guard lock(long_lines);
  while (!lines.empty()) {
    std::size_t last = lines.rfind('\n', PIPE_BUF - 1);
    if (last == std::string_view::npos)
      last = std::min(lines.find('\n'), lines.size() - 1);
    if (!write_all(descriptor, lines.substr(0, last + 1)))
      return false;
    lines.remove_prefix(last + 1);
  }
  return true;
}

ssize_t write_as_rank(int descriptor, const char *bytes, std::size_t size) {
  if (!current_rank || (descriptor != STDOUT_FILENO && descriptor != STDERR_FILENO))
    return ::write(descriptor, bytes, size);
  return current_rank->output.writers[descriptor - 1].write({bytes, size}) ? size : -1;
}

template <int descriptor> FILE *open_shared_stream() {
  cookie_io_functions_t functions{};
  functions.write = [](void *, const char *bytes, std::size_t size) {
    return std::max<ssize_t>(0, write_as_rank(descriptor, bytes, size));
  };
  FILE *stream = fopencookie(nullptr, "w", functions);
  setvbuf(stream, nullptr, _IONBF, 0);
  stream->_fileno = descriptor; // for isatty(fileno(stdout)) and the like
  return shared_streams[descriptor - 1] = stream;
}

std::streambuf *buffer_over(FILE *stream) {
  // Never destroyed, and still reachable if the program gives its stream another buffer.
  static auto &buffers = *new std::list<__gnu_cxx::stdio_sync_filebuf<char>>;
  return &buffers.emplace_back(stream);
}

// The inline form of putc_unlocked calls this for every character of an unbuffered stream.
int overflow(FILE *stream, int character) {
  return is_shared(stream) ? std::fputc(character, stream) : __overflow(stream, character);
}

} // namespace

bool is_shared(const FILE *stream) {
  return stream && (stream == shared_streams[0] || stream == shared_streams[1]);
}

bool LineWriter::write(std::string_view bytes) {
  const std::lock_guard lock(mutex_);
  if (is_redirected_)
    return write_all(descriptor_, bytes);
  const std::size_t complete =
      line_.size() + bytes.size() > longest_line ? bytes.size() : bytes.rfind('\n') + 1;
  bool success = true;
  if (complete != 0) {
    const std::string_view lines = bytes.substr(0, complete);
    success = write_lines(descriptor_, line_.empty() ? lines : line_.append(lines));
    line_.clear();
  }
  line_.append(bytes.substr(complete));
  return success;
}

bool LineWriter::has_unfinished_line() {
  const std::lock_guard lock(mutex_);
  return !line_.empty();
}

void LineWriter::write_unfinished_line(bool add_newline) {
  const std::lock_guard lock(mutex_);
  if (!line_.empty())
    write_lines(descriptor_, line_.append(add_newline ? "\n" : ""));
  line_.clear();
}

void LineWriter::redirect(FILE *file) {
  write_unfinished_line(true);
  const std::lock_guard lock(mutex_);
  if (file_)
    std::fclose(file_);
  file_ = file;
  descriptor_ = file ? fileno(file) : -1;
  is_redirected_ = true;
}

void Output::replace_standard_streams() {
  std::fflush(stdout);
  stdout = open_shared_stream<STDOUT_FILENO>();
  stderr = open_shared_stream<STDERR_FILENO>();
  std::cout.rdbuf(buffer_over(stdout));
  std::cerr.rdbuf(buffer_over(stderr));
  std::clog.rdbuf(buffer_over(stderr));
  replace_wide_streams();
}

std::array<int, 2> Output::count_unfinished_lines() {
  std::array<int, 2> counts{};
  for (Rank &rank : local_ranks())
    for (int stream : {0, 1})
      counts[stream] += rank.output.writers[stream].has_unfinished_line();
  return counts;
}

void Output::write_unfinished_lines(std::array<bool, 2> add_newline) {
  for (Rank &rank : local_ranks())
    for (int stream : {0, 1})
      rank.output.writers[stream].write_unfinished_line(add_newline[stream]);
}

void Output::wait_for_launcher() {
  const auto is_unread = [](int descriptor) {
    struct stat file;
    int bytes = 0;
    return fstat(descriptor, &file) == 0 && S_ISFIFO(file.st_mode) &&
           ioctl(descriptor, FIONREAD, &bytes) == 0 && bytes > 0;
  };
  for (int turn = 0; turn < 500 && (is_unread(STDOUT_FILENO) || is_unread(STDERR_FILENO)); ++turn)
    usleep(1000);
}

void Output::bind(Image &image) {
  image.rebind("write", write_as_rank);
  // The program may think that it has its streams to itself.
  image.rebind("__overflow", overflow);
  image.rebind("putc_unlocked", fputc);
  image.rebind("fputc_unlocked", fputc);
  image.rebind("putchar_unlocked", putchar);
  image.rebind("fputs_unlocked", fputs);
  image.rebind("fwrite_unlocked", fwrite);
  bind_wide_output(image);
  if (image.is_original())
    return;
  const auto own_stream = [&](const char *symbol, void *storage, FILE *stream) {
    return new (image.own_variable(symbol, storage)) std::ostream(buffer_over(stream));
  };
  std::ostream *out = own_stream("_ZSt4cout", streams_[0], stdout);
  std::ostream *errors = own_stream("_ZSt4cerr", streams_[1], stderr);
  own_stream("_ZSt4clog", streams_[2], stderr);
  errors->setf(std::ios::unitbuf);
  errors->tie(out);
}

void Output::show_prompt() {
  for (LineWriter &writer : writers)
    writer.write_unfinished_line(false);
}

} // namespace weft::ranks

using namespace weft::ranks;

// No rank may give the shared streams a buffer, or close them for the others.

WEFT_REPLACES int setvbuf(FILE *stream, char *buffer, int mode, std::size_t size) noexcept {
  return is_shared(stream) ? 0 : WEFT_HIDDEN(setvbuf)(stream, buffer, mode, size);
}

WEFT_REPLACES void setbuffer(FILE *stream, char *buffer, std::size_t size) noexcept {
  setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, size);
}

WEFT_REPLACES void setbuf(FILE *stream, char *buffer) noexcept {
  setbuffer(stream, buffer, BUFSIZ);
}

WEFT_REPLACES void setlinebuf(FILE *stream) noexcept { setvbuf(stream, nullptr, _IOLBF, 0); }

WEFT_REPLACES bool sync_with_stdio(bool) __asm__("_ZNSt8ios_base15sync_with_stdioEb");
bool sync_with_stdio(bool) { return true; }

WEFT_REPLACES int fclose(FILE *stream) {
  if (!is_shared(stream) && !(current_rank && current_rank->input.owns(stream)))
    return WEFT_HIDDEN(fclose)(stream);
  if (!is_shared(stream))
    current_rank->input.redirect(nullptr);
  else if (current_rank)
    writer_for(stream).redirect(nullptr);
  return 0;
}

WEFT_REPLACES FILE *freopen(const char *path, const char *mode, FILE *stream) {
  if (!is_shared(stream) && !(current_rank && current_rank->input.owns(stream)))
    return WEFT_HIDDEN(freopen)(path, mode, stream);
  if (!path)
    return stream;
  FILE *file = std::fopen(path, mode);
  FILE *result = file ? stream : nullptr;
  if (!is_shared(stream)) {
    current_rank->input.redirect(file);
  } else if (current_rank) {
    writer_for(stream).redirect(file);
  } else if (file) {
    dup2(fileno(file), stream == shared_streams[0] ? STDOUT_FILENO : STDERR_FILENO);
    std::fclose(file);
  }
  return result; // NOLINT(clang-analyzer-unix.Stream): redirect has taken the file over
}

WEFT_REPLACES decltype(freopen) freopen64 __attribute__((alias("freopen")));
