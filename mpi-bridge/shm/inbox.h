// The reading side of a mailbox of this process. One thread at a time, under the endpoint's lock,
// reads.
#pragma once

#include "shm/mailbox.h"

namespace weft {

class Inbox : public Mailbox {
public:
  // Enters the inbox under this number for good, before any other rank learns of it.
  explicit Inbox(std::uint32_t mailbox);

  // These are only hints, and any thread may ask.
  WEFT_INLINE bool has_packet() { return ring_->has_packet() || has_backlog(); }
  std::uint32_t packets_read() const { return ring_->packets_read(); }

  // As Ring::pop.
  template <class Take> WEFT_INLINE bool pop(Take take) {
    while (!ring_->pop(take))
      if (!has_backlog() || !flush_backlog()) [[likely]]
        return false;
    return true;
  }
  // As Ring::pop_if. It does not look at the backlog.
  template <class Wanted, class Take> WEFT_INLINE bool pop_if(Wanted is_wanted, Take take) {
    return ring_->pop_if(is_wanted, take);
  }

  // Whether a packet may go to the reader directly without overtaking one in here.
  bool is_drained() const { return !has_backlog() && ring_->is_drained(); }

  // The reader reports how many bytes of unexpected messages it holds.
  WEFT_INLINE void report_stored(std::size_t bytes) {
    if (is_full_ ? bytes < limit_ / 2 : bytes > limit_) [[unlikely]]
      ring_->signals().congested.store(is_full_ = !is_full_, std::memory_order_relaxed);
  }
  bool is_full() const { return is_full_; }
  // `bytes` exceeds what the reader holds. The limit never falls, so it holds senders up only once.
  void raise_limit(std::size_t bytes) {
    limit_ = std::max(limit_, bytes);
    ring_->signals().congested.store(is_full_ = false, std::memory_order_relaxed);
  }

  // For the progress thread: whether a watch has been asked for since it last took the request.
  bool wants_watch() const { return ring_->wants_watch(); }
  bool take_watch_request() { return wants_watch() && ring_->wants_watch().exchange(false); }

  // Puts the ring on the NUMA node of the calling thread.
  void move_here();

private:
  std::size_t limit_ = storage_limit;
  bool is_full_ = false;
};

WEFT_INLINE Inbox &inbox_of(std::uint32_t mailbox) {
  return static_cast<Inbox &>(*shm::own_mailboxes.get(mailbox));
}

} // namespace weft
