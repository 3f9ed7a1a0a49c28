// All that arrives for one rank: a ring, and a list for what does not fit into it.
//
// Any thread may push, and a push never waits for the reader, so a full ring cannot deadlock.
// Packets of one writer keep their order. Memory is bounded another way: once the rank stores too
// much, the inbox reports congestion, and senders offer messages instead of copying them.
// One thread at a time, under the rank's lock, reads.
#pragma once

#include "base/locking.h"
#include "shm/ring.h"

#include <deque>
#include <vector>

namespace weft {

class Inbox {
public:
  // Bytes of messages without a receive that a rank stores before its senders are held back.
  static constexpr std::size_t storage_limit = std::size_t{16} << 20;

  Inbox();
  ~Inbox();
  Inbox(const Inbox &) = delete;
  Inbox &operator=(const Inbox &) = delete;

  WEFT_INLINE void push(const Header &header, const void *payload) {
    if constexpr (locking == Locking::LockFree) {
      append(header, payload);
    } else {
      const ObjectSection section(writer_lock_);
      append(header, payload);
    }
    doorbell().ring();
  }

  // The same, unless the reader is congested or the packet would take a detour.
  WEFT_INLINE bool try_push(const Header &header, const void *payload) {
    if (locking != Locking::LockFree || is_congested() || !try_ring(header, payload))
      return false;
    doorbell().ring();
    return true;
  }

  Doorbell &doorbell() { return ring_->signals().bell; }
  bool is_congested() { return ring_->signals().congested.load(std::memory_order_relaxed); }
  // A hint; any thread may ask.
  WEFT_INLINE bool has_packet() {
    return ring_->has_packet() || has_spill_.load(std::memory_order_relaxed);
  }

  // Passes the oldest packet to `take(header, payload)`. If that throws, the packet stays.
  template <class Take> WEFT_INLINE bool pop(Take take) {
    if (ring_->pop(take))
      return true;
    if (!has_spill_.load(std::memory_order_relaxed)) [[likely]]
      return false;
    const Spilled *spilled = oldest_spilled();
    if (spilled == nullptr)
      return false;
    take(spilled->header, spilled->payload.data());
    drop_oldest_spilled();
    return true;
  }

  // Like pop, but only from the ring and only if `is_wanted(header)`.
  template <class Wanted, class Take> WEFT_INLINE bool pop_if(Wanted is_wanted, Take take) {
    return ring_->pop_if(is_wanted, take);
  }

  // Whether a packet may go to the reader directly without overtaking one in here.
  bool is_drained() const {
    return ring_->is_drained() && !has_spill_.load(std::memory_order_relaxed);
  }

  // The reader reports how many bytes of unmatched messages it holds.
  WEFT_INLINE void report_stored(std::size_t bytes) {
    if (reader_is_full_ ? bytes < storage_limit / 2 : bytes > storage_limit) [[unlikely]]
      toggle_reader_is_full();
  }

  // Puts the ring on the NUMA node of the calling thread.
  void move_here();

private:
  struct Spilled {
    Header header;
    std::vector<std::byte> payload;

    std::size_t cost() const { return sizeof(Spilled) + payload.size(); }
  };

  WEFT_INLINE void append(const Header &header, const void *payload) {
    if (!try_ring(header, payload)) [[unlikely]]
      spill(header, payload);
  }
  WEFT_INLINE bool try_ring(const Header &header, const void *payload) {
    // The acquire pairs with the release in drop_oldest_spilled().
    return !ring_->signals().overflowing.load(std::memory_order_acquire) &&
           ring_->try_push(header, [payload, size = header.size](std::byte *to) {
             copy_bytes(to, payload, size);
           });
  }
  WEFT_COLD void spill(const Header &header, const void *payload);
  const Spilled *oldest_spilled();
  void drop_oldest_spilled();
  WEFT_COLD void toggle_reader_is_full();
  void publish_congestion();

  // Rarely written.
  alignas(cache_line) Ring *ring_;
  std::atomic<bool> has_spill_ = false; // Ring::Signals::overflowing, in a line the reader keeps
  bool reader_is_full_ = false;

  alignas(cache_line) ObjectLock writer_lock_; // unused at the lock-free level
  std::mutex spill_mutex_;
  std::deque<Spilled> spilled_;
  std::size_t spilled_bytes_ = 0;
};

} // namespace weft
