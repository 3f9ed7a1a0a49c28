#include "net/channel_table.h"

#include "base/error.h"
#include "base/process.h"
#include "shm/alarm.h"
#include "shm/inbox.h"

#include <cerrno>
#include <sys/epoll.h>

namespace weft::net {
namespace {

// Whether a rank will poll the channel soon, or is at it.
bool is_attended(Channel &channel) {
  return channel.watch.try_wake_dozer() || channel.lock.is_in_use();
}

} // namespace

ChannelTable::ChannelTable(Backend &backend, ControlPlane &control, ChannelMap map)
    : backend_(backend), control_(control), map_(map), entries_(map.count),
      budget_(backend.limits) {
  listen_for({ControlKind::Contact});
  if (control.descriptor() < 0)
    return;
  events_ = epoll_create1(EPOLL_CLOEXEC);
  change_events(EPOLL_CTL_ADD, control.descriptor(), EPOLLIN, nullptr);
}

Channel &ChannelTable::make(int index) {
  const std::lock_guard guard(making_);
  if (entries_[index].load() == nullptr) {
    entries_[index].store(new Entry(*this, process.rank, index), std::memory_order_release);
    extent_.store(std::max(extent(), index + 1), std::memory_order_release);
  }
  return entries_[index].load()->channel;
}

void put_in_inbox(const Arrival &packet) {
  const Header &header = packet.header;
  Inbox &inbox = inbox_of(header.carrier);
  if (header.kind == PacketKind::Pipelined)
    return inbox.push_pipelined(header, packet.payload, packet.attached);
  const bool is_urgent = header.kind == PacketKind::Cancel || header.kind == PacketKind::Steering;
  if (is_urgent) [[unlikely]]
    shm::expect_urgent_packet(process.rank);
  inbox.push(header, packet.payload);
  if (header.kind == PacketKind::Rts || is_urgent)
    inbox.ask_for_watch();
}

bool ChannelTable::is_congested(std::uint32_t mailbox) { return inbox_of(mailbox).is_congested(); }

void ChannelTable::send_contact(int process, const Contact &contact, ByteSpan address) {
  send_control(process, ControlKind::Contact, contact, address);
}

void ChannelTable::receive(int sender, ControlKind /*kind*/, ControlPayload payload) {
  const auto contact = load_as<Contact>(payload.data());
  Channel &channel = at(contact.to_channel);
  const ObjectSection section(channel.lock);
  channel.take_contact(sender, contact, payload.subspan(sizeof contact));
}

void ChannelTable::change_events(int operation, int descriptor, std::uint32_t events,
                                 Channel *channel) const {
  epoll_event event{events, {channel}};
  if (epoll_ctl(events_, operation, descriptor, &event) != 0)
    fatal("cannot watch the network for events: %s; check `ulimit -n`", strerror(errno));
}

void ChannelTable::watch_descriptor(int channel, int descriptor) {
  const bool is_registered = std::exchange(entries_[channel].load()->is_registered, true);
  change_events(is_registered ? EPOLL_CTL_MOD : EPOLL_CTL_ADD, descriptor, EPOLLIN | EPOLLONESHOT,
                &at(channel));
}

void ChannelTable::watch_by_clock(int channel, int descriptor) {
  // Removed altogether, since the kernel would visit it for each frame.
  if (descriptor >= 0 && std::exchange(entries_[channel].load()->is_registered, false))
    change_events(EPOLL_CTL_DEL, descriptor, 0, nullptr);
  shm::wake_progress_thread();
}

bool ChannelTable::serve_control() {
  const bool worked = control_.poll();
  if (control_.needs_poll())
    shm::wake_progress_thread();
  return worked;
}

bool ChannelTable::serve_events() {
  std::array<epoll_event, 16> events;
  const int ready = epoll_wait(events_, events.data(), events.size(), 0);
  bool worked = false;
  for (const epoll_event &event : std::span(events).first(std::max(ready, 0))) {
    auto *channel = static_cast<Channel *>(event.data.ptr);
    if (channel == nullptr) {
      worked |= serve_control();
      continue;
    }
    channel->watch.note_event();
    // A rank that has polled since may well do so again, and the clock will tell.
    if (!is_attended(*channel) && !channel->watch.is_polled_since_armed())
      if (const ObjectSection section{channel->lock, std::try_to_lock}) {
        worked |= channel->poll_for_others();
        channel->arm_for_others();
      }
    if (channel->watch.needs_clock())
      shm::wake_progress_thread();
  }
  return worked;
}

// It takes time, not just two looks: the stand-in may be keeping the rank from its core.
bool ChannelTable::Entry::is_neglected() {
  constexpr Nanoseconds grace = 300 * microsecond;
  const std::uint32_t polls = channel.watch.polls_by_ranks();
  if (polls_at_last_look.load(std::memory_order_relaxed) == polls)
    return now() - unpolled_since.load(std::memory_order_relaxed) > grace;
  unpolled_since.store(now(), std::memory_order_relaxed);
  polls_at_last_look.store(polls, std::memory_order_relaxed);
  return false;
}

bool ChannelTable::poll_neglected() {
  // One look at a time serves all waiters, so its cost does not grow with their number.
  constexpr Nanoseconds look_interval = 10 * microsecond;
  const Nanoseconds time = now();
  if (!look_.claim(time, look_interval))
    return false;
  bool worked = (events_ < 0 || control_.needs_poll()) && serve_control();
  worked |= events_ >= 0 && serve_events();
  for_each_entry([&](Entry &entry) {
    Channel &channel = entry.channel;
    if (channel.watch.needs_clock() && entry.is_neglected() && !is_attended(channel))
      if (const ObjectSection section{channel.lock, std::try_to_lock})
        worked |= channel.poll_for_others();
  });
  if (budget_.begin_search(time)) [[unlikely]]
    for_each([](Channel &channel) {
      if (const ObjectSection section{channel.lock, std::try_to_lock})
        channel.close_idle_connections();
    });
  if (worked)
    look_.make_due();
  return worked;
}

bool ChannelTable::arm_neglected() {
  if (events_ < 0)
    return true;
  bool needs_clock = control_.needs_poll();
  for_each_entry([&](Entry &entry) {
    Channel &channel = entry.channel;
    const std::uint32_t polls = channel.watch.polls_by_ranks();
    if (std::exchange(entry.polls_at_last_arming, polls) == polls && channel.watch.needs_clock() &&
        !is_attended(channel))
      if (const ObjectSection section{channel.lock, std::try_to_lock})
        channel.arm_for_others();
    needs_clock |= channel.watch.needs_clock();
  });
  return needs_clock;
}

} // namespace weft::net
