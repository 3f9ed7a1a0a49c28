// How stand-ins learn that a channel needs a poll: by the clock, or by an event on its descriptor.
// The channel's lock guards all but the last group of functions.
#pragma once

#include "net/channel_owner.h"
#include "shm/doorbell.h"

namespace weft::net {

class ChannelWatch {
public:
  ChannelWatch(ChannelOwner &owner, int channel) : owner_(owner), channel_(channel) {}

  void start(int descriptor) {
    descriptor_ = descriptor;
    way_.store(Way::ByClock);
    owner_.watch_by_clock(channel_, -1);
  }
  void stop() { way_.store(Way::None); }

  // The transport may have work that no event announces.
  void use_clock() {
    if (way_.load(std::memory_order_relaxed) != Way::ByEvent)
      return;
    way_.store(Way::ByClock);
    owner_.watch_by_clock(channel_, descriptor_);
  }
  // The transport has been armed.
  void use_events() {
    polls_when_armed_.store(polls_by_ranks(), std::memory_order_relaxed);
    // The way changes first, since the event may be noted at once.
    if (way_.exchange(Way::ByEvent) != Way::ByEvent)
      owner_.watch_descriptor(channel_, descriptor_);
  }
  void set_transferring(bool is_transferring) {
    is_transferring_.store(is_transferring, std::memory_order_relaxed);
  }

  void note_sleep() { polls_since_sleep_ = 0; }
  // After each poll by a rank. True if it has been idle for so long that the channel should be
  // armed, which lets the progress thread stop looking by the clock.
  bool note_poll(bool has_worked) {
    polls_.store(polls_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
    polls_since_sleep_ = std::min(polls_since_sleep_ + 1, polls_of_wakeful_rank);
    idle_polls_ = has_worked ? 0 : idle_polls_ + 1;
    // While a rank keeps polling, an armed channel would wake the progress thread for each frame.
    if (has_worked && polls_since_sleep_ == polls_of_wakeful_rank)
      use_clock();
    return idle_polls_ == idle_polls_before_arming;
  }

  // Whether bytes are on their way that only this side's polling moves.
  bool is_transferring() const { return is_transferring_.load(std::memory_order_relaxed); }
  bool needs_clock() const { return way_.load() == Way::ByClock; }
  void note_event() { way_.store(Way::ByClock); }
  // A rank that waits for this channel and has only given up its core needs no stand-in.
  void set_dozer(Doorbell *doorbell) { dozer_.store(doorbell, std::memory_order_relaxed); }
  bool try_wake_dozer() {
    Doorbell *const doorbell = dozer_.load(std::memory_order_relaxed);
    if (doorbell != nullptr)
      doorbell->ring();
    return doorbell != nullptr;
  }
  bool is_polled_since_armed() const {
    return polls_when_armed_.load(std::memory_order_relaxed) != polls_by_ranks();
  }
  // This count stands still while the channel is neglected.
  std::uint32_t polls_by_ranks() const { return polls_.load(std::memory_order_relaxed); }

private:
  enum class Way : std::uint8_t { None, ByClock, ByEvent };

  // A rank that has polled this often since it last prepared to sleep is not about to sleep again.
  static constexpr unsigned polls_of_wakeful_rank = 64;
  static constexpr unsigned idle_polls_before_arming = 1U << 14; // some milliseconds

  ChannelOwner &owner_;
  const int channel_;
  int descriptor_ = -1;
  unsigned polls_since_sleep_ = 0;
  unsigned idle_polls_ = 0;
  // Written under the lock, and read by stand-ins.
  alignas(cache_line) std::atomic<std::uint32_t> polls_ = 0;
  std::atomic<bool> is_transferring_ = false;
  std::atomic<std::uint32_t> polls_when_armed_ = 0;
  std::atomic<Doorbell *> dozer_ = nullptr;
  // Written by stand-ins too.
  alignas(cache_line) std::atomic<Way> way_ = Way::None;
};

} // namespace weft::net
