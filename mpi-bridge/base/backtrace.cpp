#include "base/backtrace.h"

#include <cerrno>
#include <charconv>
#include <dlfcn.h>
#include <fcntl.h>
#include <filesystem>
#include <sstream>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <unwind.h>

namespace weft {
namespace {

const char *symbolizer() {
  static const std::string &path = *new std::string([] {
    Dl_info own{};
    dladdr(reinterpret_cast<void *>(symbolizer), &own);
    std::error_code unused;
    return std::filesystem::weakly_canonical(own.dli_fname, unused).parent_path() /
           "../libexec/weft-symbols";
  }());
  return path.c_str();
}

void append_bytes(int file, const char *start, const char *end) {
  [[maybe_unused]] const ssize_t written = write(file, start, end - start);
}

void write_question(int file, std::span<const Backtrace> backtraces) {
  std::array<char, 1024> text;
  const int maps = open("/proc/self/maps", O_RDONLY | O_CLOEXEC);
  for (ssize_t size = 0; (size = read(maps, text.data(), text.size())) > 0;)
    append_bytes(file, text.data(), text.data() + size);
  close(maps);
  for (const Backtrace &backtrace : backtraces) {
    char *end = text.data();
    *end++ = '\n';
    for (const std::uintptr_t address : backtrace.addresses) {
      end = std::to_chars(end, &text.back(), address, 16).ptr;
      *end++ = ' ';
    }
    if (&backtrace == &backtraces.back())
      *end++ = '\n';
    append_bytes(file, text.data(), end);
  }
}

// Fills `room` with a line for each backtrace, and returns its length. Files, unlike pipes, need no
// reader while they are written.
std::size_t ask_symbolizer(std::span<const Backtrace> backtraces, std::span<char> room) {
  const int question = memfd_create("weft-question", MFD_CLOEXEC);
  const int answer = memfd_create("weft-answer", MFD_CLOEXEC);
  write_question(question, backtraces);
  lseek(question, 0, SEEK_SET);
  const char *const path = symbolizer();
  const std::array<char *, 2> arguments{const_cast<char *>(path), nullptr};
  // NOLINTNEXTLINE(bugprone-unsafe-functions): fork would copy the job, and run its handlers
  const pid_t child = vfork();
  if (child == 0) {
    dup2(question, STDIN_FILENO);
    dup2(answer, STDOUT_FILENO);
    execve(path, arguments.data(), &arguments.back());
    _exit(1);
  }
  while (child > 0 && waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  const ssize_t size = pread(answer, room.data(), room.size(), 0);
  close(question);
  close(answer);
  return size > 0 ? size : 0;
}

} // namespace

Backtrace Backtrace::here() {
  Backtrace backtrace;
  std::span<std::uintptr_t> rest = backtrace.addresses;
  const auto add_frame = [](_Unwind_Context *frame, void *given) {
    auto &room = *static_cast<std::span<std::uintptr_t> *>(given);
    int is_interrupted = 0;
    const std::uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);
    room.front() = address == 0 || is_interrupted != 0 ? address : address - 1;
    room = room.subspan(1);
    return room.empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
  };
  _Unwind_Backtrace(add_frame, &rest);
  return backtrace;
}

void prepare_source_places() { symbolizer(); }

std::string_view source_place_of(const Backtrace &backtrace, std::span<char> room) {
  const std::string_view text(room.data(), ask_symbolizer({&backtrace, 1}, room));
  return text.substr(0, text.find('\n'));
}

std::vector<std::string> source_places_of(std::span<const Backtrace> backtraces) {
  constexpr std::size_t usual_room = 1024;
  std::string text(backtraces.size() * usual_room, '\0');
  text.resize(backtraces.empty() ? 0 : ask_symbolizer(backtraces, text));
  std::istringstream lines(text);
  std::vector<std::string> places(backtraces.size());
  for (std::string &place : places)
    std::getline(lines, place);
  return places;
}

} // namespace weft
