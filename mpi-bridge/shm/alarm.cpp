#include "shm/alarm.h"

#include "base/error.h"
#include "base/process.h"
#include "base/thread.h"

#include <cerrno>
#include <poll.h>
#include <sys/eventfd.h>

namespace weft::shm {
namespace {

// No system call waits for both a futex and a descriptor. With a descriptor, the progress thread
// therefore polls an eventfd too, and a relay thread passes the neighbours' alarms on to that.
constinit int other_events = -1;
constinit std::atomic<int> alarm_events = -1;
pthread_t relay;
constinit std::atomic<bool> is_relaying = false;

ProcessHeader &header_of(int owner) {
  return owner == process.rank ? own_header() : neighbours[owner]->header();
}

void ring_futex(int owner) {
  if (FutexWord &alarm = header_of(owner).alarm; alarm.exchange(1) == 0)
    futex_wake_all(alarm);
}

void await_futex(std::optional<Nanoseconds> limit) {
  futex_wait(own_header().alarm, 0, limit);
  own_header().alarm.exchange(0);
}

void relay_alarms() {
  while (is_relaying) {
    await_futex(std::nullopt);
    eventfd_write(alarm_events, 1);
  }
}

} // namespace

void open_alarm(int events) {
  other_events = events;
  if (events < 0)
    return;
  if (alarm_events < 0)
    alarm_events = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
  if (alarm_events < 0)
    fatal("cannot make an eventfd: %s; check `ulimit -n`", strerror(errno));
  is_relaying = processes_on_node() > 1;
  if (is_relaying)
    relay = start_thread("weft-relay", relay_alarms);
}

void close_alarm() {
  if (!is_relaying.exchange(false))
    return;
  ring_futex(process.rank);
  pthread_join(relay, nullptr);
}

void await_alarm(std::optional<Nanoseconds> limit) {
  if (other_events < 0)
    return await_futex(limit);
  std::array<pollfd, 2> events{{{alarm_events, POLLIN, 0}, {other_events, POLLIN, 0}}};
  const timespec timeout{0, limit.value_or(0)};
  ppoll(events.data(), events.size(), limit ? &timeout : nullptr, nullptr);
  if (eventfd_t alarms = 0; events[0].revents != 0)
    eventfd_read(alarm_events, &alarms);
}

void alarm_progress_thread(int owner) {
  if (owner == process.rank && alarm_events >= 0)
    eventfd_write(alarm_events, 1);
  else
    ring_futex(owner);
}

void wake_progress_thread(int owner, Pace pace) {
  std::atomic<Pace> &present = header_of(owner).progress_pace;
  // Either the caller sees the pace, or the thread's last look before its sleep sees the work.
  std::atomic_thread_fence(std::memory_order_seq_cst);
  if (present.load(std::memory_order_relaxed) > pace && present.exchange(Pace::Quick) > Pace::Quick)
    alarm_progress_thread(owner);
}

void wake_progress_thread() { wake_progress_thread(process.rank); }

void expect_urgent_packet(int owner) {
  ++header_of(owner).urgent_packets;
  wake_progress_thread(owner);
}

void note_urgent_packet_taken() { --own_header().urgent_packets; }

bool expects_urgent_packet() { return own_header().urgent_packets != 0; }

} // namespace weft::shm
