#include "shm/alarm.h"

#include "base/error.h"
#include "base/process.h"

#include <cerrno>
#include <fcntl.h>
#include <unistd.h>

namespace weft::shm {
namespace {

// A pipe, because a neighbour cannot open an eventfd through /proc.
const std::array<int, 2> &alarm_pipe() {
  static const std::array<int, 2> ends = [] {
    std::array<int, 2> made{};
    if (pipe2(made.data(), O_CLOEXEC | O_NONBLOCK) != 0)
      fatal("cannot make a pipe: %s; check `ulimit -n`", strerror(errno));
    return made;
  }();
  return ends;
}

// A full pipe rings already.
void write_alarm(int pipe) { [[maybe_unused]] const ssize_t written = write(pipe, "", 1); }

ProcessHeader &header_of(int owner) {
  return owner == process.rank ? own_header() : neighbours[owner]->header();
}

} // namespace

int alarm_descriptor() { return alarm_pipe()[0]; }

void silence_alarm() {
  std::array<char, 256> bytes;
  [[maybe_unused]] const ssize_t taken = read(alarm_descriptor(), bytes.data(), bytes.size());
}

void alarm_progress_thread(int owner) {
  if (owner == process.rank)
    return write_alarm(alarm_pipe()[1]);
  // Opened each time: alarms are rare, and descriptors are scarce on a full node.
  Neighbour &neighbour = *neighbours[owner];
  const int pipe = open_file_of({neighbour.pid, neighbour.header().alarm_descriptor});
  if (pipe < 0 && (errno == EMFILE || errno == ENFILE))
    fatal("cannot wake process %d: %s; check `ulimit -n`", owner, strerror(errno));
  if (pipe < 0)
    return; // it has ended
  write_alarm(pipe);
  close(pipe);
}

void wake_progress_thread(int owner) {
  std::atomic<bool> &sleeps = header_of(owner).progress_thread_sleeps;
  // Either the caller sees the flag, or the thread's last look before its sleep sees the work.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (sleeps.load(std::memory_order_relaxed) && sleeps.exchange(false))
    alarm_progress_thread(owner);
}

void wake_progress_thread() { wake_progress_thread(process.rank); }

void expect_cancel(int owner) {
  ++header_of(owner).unanswered_cancels;
  wake_progress_thread(owner);
}

void note_cancel_taken() { --own_header().unanswered_cancels; }

bool expects_cancel() { return own_header().unanswered_cancels != 0; }

} // namespace weft::shm
