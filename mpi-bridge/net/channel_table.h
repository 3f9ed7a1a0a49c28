// The channels of this process, and the watch over those that no rank polls.
//
// An open channel is watched in one of two ways. While ranks may be polling it, stand-ins look at
// it by the clock. Once it has been armed, an event on descriptor() announces it, and nothing else
// is needed. Any thread may call anything.
#pragma once

#include "net/channel.h"
#include "net/channel_map.h"
#include "net/control_plane.h"

namespace weft::net {

// For a packet that has come over the network, and that its rank does not take itself.
void put_in_inbox(const Arrival &packet);

class ChannelTable final : ChannelOwner, ControlListener {
public:
  ChannelTable(Backend &backend, ControlPlane &control, ChannelMap map);
  ChannelTable(const ChannelTable &) = delete;
  ChannelTable &operator=(const ChannelTable &) = delete;
  ~ChannelTable() = default;

  const ChannelMap &map() const { return map_; }

  // Made on first use, and never destroyed.
  WEFT_INLINE Channel &at(int index) {
    // The acquire pairs with the release in make().
    Entry *entry = entries_[index].load(std::memory_order_acquire);
    return entry != nullptr ? entry->channel : make(index);
  }
  // One more than the highest number in use.
  int extent() const { return extent_.load(std::memory_order_acquire); }

  template <class Visit> void for_each(Visit visit) {
    for_each_entry([&](Entry &entry) { visit(entry.channel); });
  }

  int descriptor() const { return events_; }
  // Serves the events, and polls what has been neglected. True if something happened.
  bool poll_neglected();
  // For one thread, at intervals. True if the clock is still needed.
  bool arm_neglected();

private:
  struct Entry {
    Entry(ChannelOwner &owner, int process, int index) : channel(owner, process, index) {}

    bool is_neglected();

    Channel channel;
    std::atomic<std::uint32_t> polls_at_last_look = 0;
    std::atomic<Nanoseconds> unpolled_since = 0;
    std::uint32_t polls_at_last_arming = 0;
    bool is_registered = false; // with `events_`; under the channel's lock
  };

  template <class Visit> void for_each_entry(Visit visit) {
    for (int index = extent(); index-- != 0;)
      if (Entry *entry = entries_[index].load(std::memory_order_acquire))
        visit(*entry);
  }
  WEFT_COLD Channel &make(int index);
  bool serve_events();
  bool serve_control();
  void change_events(int operation, int descriptor, std::uint32_t events, Channel *channel) const;

  void receive(int sender, ControlKind kind, ControlPayload payload) override;
  void deliver(const Arrival &packet) override { put_in_inbox(packet); }
  bool is_congested(std::uint32_t mailbox) override;
  Backend &backend() override { return backend_; }
  void send_contact(int process, const Contact &contact, ByteSpan address) override;
  ConnectionBudget &budget() override { return budget_; }
  void watch_descriptor(int channel, int descriptor) override;
  void watch_by_clock(int channel, int descriptor) override;

  Backend &backend_;
  ControlPlane &control_;
  const ChannelMap map_;
  int events_ = -1; // an epoll set
  std::vector<std::atomic<Entry *>> entries_;
  std::atomic<int> extent_ = 0;
  std::mutex making_;
  ConnectionBudget budget_;
  alignas(cache_line) Rota look_; // of poll_neglected()
};

} // namespace weft::net
