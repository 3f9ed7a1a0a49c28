#include "libc/lines.h"

#include "libc/program.h"

#include <cerrno>
#include <climits>
#include <cstring>
#include <poll.h>
#include <sys/mman.h>

namespace weft::ranks {
namespace {

constexpr std::size_t longest_line = std::size_t{16} << 20;

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = syscall(SYS_write, descriptor, bytes.data(), bytes.size());
    if (written >= 0)
      bytes.remove_prefix(written);
    else if (pollfd output{descriptor, POLLOUT, 0}; errno == EAGAIN)
      syscall(SYS_poll, &output, 1, -1);
    else if (errno != EINTR)
      return false;
  }
  return true;
}

// A pipe keeps a write of up to PIPE_BUF in one piece, so the launcher never reads half a line.
bool write_lines(int descriptor, std::string_view lines) {
  while (!lines.empty()) {
    std::size_t last = lines.rfind('\n', PIPE_BUF - 1);
    if (last == std::string_view::npos)
      last = std::min(lines.find('\n'), lines.size() - 1);
    if (!write_all(descriptor, {lines.begin(), lines.begin() + last + 1}))
      return false;
    lines.remove_prefix(last + 1);
  }
  return true;
}

class Line {
public:
  // Leaves room for a newline.
  bool append(std::string_view bytes) {
    if (size_ + bytes.size() >= capacity_ && !grow(2 * (size_ + bytes.size()) + page_size))
      return false;
    std::memcpy(text_ + size_, bytes.data(), bytes.size());
    size_ += bytes.size();
    return true;
  }
  bool is_empty() const { return size_ == 0; }
  bool write_to(int descriptor, bool add_newline) {
    std::size_t size = size_;
    size_ = 0;
    if (size != 0 && add_newline)
      text_[size++] = '\n';
    return write_lines(descriptor, {text_, size});
  }

private:
  bool grow(std::size_t capacity) {
    if (capacity > 2 * longest_line)
      return false;
    void *text =
        text_ ? mremap(text_, capacity_, capacity, MREMAP_MAYMOVE)
              : mmap(nullptr, capacity, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text == MAP_FAILED)
      return false;
    text_ = static_cast<char *>(text);
    capacity_ = capacity;
    return true;
  }

  char *text_ = nullptr;
  std::size_t size_ = 0, capacity_ = 0;
};

Line unfinished[2];

} // namespace

void lock_output() {
  if (host) {
    this_thread().holds_output = true;
    host->output_lock.lock();
  }
}

void unlock_output() {
  if (host) {
    host->output_lock.unlock();
    this_thread().holds_output = false;
  }
}

OutputSection::OutputSection() : is_outermost_(!this_thread().holds_output) {
  if (is_outermost_)
    lock_output();
}

OutputSection::~OutputSection() {
  if (is_outermost_)
    unlock_output();
}

bool write_in_lines(int stream, std::string_view bytes) {
  Line &line = unfinished[stream - 1];
  const std::string_view lines(bytes.begin(), bytes.begin() + (bytes.rfind('\n') + 1));
  bytes.remove_prefix(lines.size());
  if (!lines.empty()) {
    const bool is_joined = !line.is_empty() && line.append(lines);
    if (!line.write_to(stream, false) || (!is_joined && !write_lines(stream, lines)))
      return false;
  }
  return bytes.empty() || line.append(bytes) ||
         (line.write_to(stream, false) && write_all(stream, bytes));
}

bool has_unfinished_line(int stream) { return !unfinished[stream - 1].is_empty(); }

void write_unfinished_line(int stream, bool add_newline) {
  unfinished[stream - 1].write_to(stream, add_newline);
}

} // namespace weft::ranks
