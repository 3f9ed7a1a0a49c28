// A bounded lock-free queue of packets, from many threads to one.
//
// Any thread may call try_push. One thread at a time calls pop and is_drained. A packet takes one
// slot, a cache line that holds its ready stamp, its header and a short payload; a longer payload
// goes into the arena. One compare-and-swap claims both. The reader never writes to a slot, and
// publishes how far it has read in a line that writers look at only when the ring seems full.
#pragma once

#include "base/counters.h"
#include "shm/doorbell.h"
#include "shm/packet.h"

#include <array>
#include <atomic>

namespace weft {

// Must start as zeroed memory, so that pages are touched only when they are used.
class Ring {
public:
  static constexpr std::uint32_t slot_count = 512;
  static constexpr std::uint32_t arena_size = 128 * 1024;

  // `fill(payload)` writes header.size bytes and must not throw. Fails before any change.
  template <class Fill> WEFT_INLINE bool try_push(const Header header, Fill fill) {
    Position claimed = tail_.load(std::memory_order_relaxed);
    Position next{};
    do {
      next = after(claimed, header.size);
      // Acquire, as has_room() explains.
      if (!fits(next, known_head_.load(std::memory_order_acquire)) && !has_room(next)) [[unlikely]]
        return false;
    } while (!tail_.compare_exchange_weak(claimed, next));

    Slot &slot = slots_[claimed.slot % slot_count];
    fill(payload_of(slot, header.size, next));
    // Field by field: a wide load of what was just stored in pieces would stall.
    slot.header.envelope.context = header.envelope.context;
    slot.header.envelope.source = header.envelope.source;
    slot.header.envelope.tag = header.envelope.tag;
    slot.header.size = header.size;
    slot.header.kind = header.kind;
    slot.header.element = header.element;
    slot.header.sequenced = header.sequenced;
    stamp_of(slot).store(next.slot, std::memory_order_release);
    // The next compare-and-swap waits for this thread's stores, so they should not miss.
    prefetch_for_write(&slots_[(claimed.slot + prefetch_distance) % slot_count]);
    count(Counter::shared_lines_written, 2 + arena_bytes(header.size) / cache_line);
    return true;
  }

  // A hint; any thread may ask.
  WEFT_INLINE bool has_packet() {
    const std::uint32_t next = head_.load(std::memory_order_relaxed).slot;
    return stamp_of(slots_[next % slot_count]).load(std::memory_order_relaxed) == next + 1;
  }

  // Passes the oldest packet to `take(header, payload)`. If that throws, the packet stays.
  template <class Take> WEFT_INLINE bool pop(Take take) {
    return pop_if([](const Header &) { return true; }, take);
  }

  // The same, unless `is_wanted(header)` is false.
  template <class Wanted, class Take> WEFT_INLINE bool pop_if(Wanted is_wanted, Take take) {
    const Position head = head_.load(std::memory_order_relaxed);
    Slot &slot = slots_[head.slot % slot_count];
    // Pairs with the release in try_push().
    if (stamp_of(slot).load(std::memory_order_acquire) != head.slot + 1 || !is_wanted(slot.header))
      return false;
    const Position next = after(head, slot.header.size);
    take(slot.header, payload_of(slot, slot.header.size, next));
    head_.store(next, std::memory_order_release);
    return true;
  }

  // Whether no packet is queued or being written.
  bool is_drained() const {
    return tail_.load().slot == head_.load(std::memory_order_relaxed).slot;
  }

  // In the line that a writer has just claimed its slot in, so that looking costs no miss.
  struct Signals {
    Doorbell bell;
    std::atomic<bool> overflowing;
    std::atomic<bool> congested;
  };
  Signals &signals() { return signals_; }

private:
  static constexpr std::uint32_t prefetch_distance = 4;

  // Both count on and wrap around at 2^32.
  struct alignas(8) Position {
    std::uint32_t slot;
    std::uint32_t byte;
  };
  struct alignas(cache_line) Slot {
    Header header;
    std::array<std::byte, inline_limit> payload;
  };
  static_assert(sizeof(Slot) == cache_line);

  static std::atomic_ref<std::uint32_t> stamp_of(Slot &slot) {
    return std::atomic_ref(slot.header.carrier);
  }
  static std::uint32_t arena_bytes(std::uint32_t size) {
    return size <= inline_limit ? 0 : round_up(size, cache_line);
  }

  // A payload never wraps: one that would starts again at the arena's beginning.
  WEFT_INLINE static Position after(Position position, std::uint32_t size) {
    if (size <= inline_limit)
      return {position.slot + 1, position.byte};
    const std::uint32_t needed = arena_bytes(size);
    const std::uint32_t left = arena_size - position.byte % arena_size;
    return {position.slot + 1, position.byte + needed + (needed > left ? left : 0)};
  }
  WEFT_INLINE std::byte *payload_of(Slot &slot, std::uint32_t size, Position next) {
    return size <= inline_limit ? slot.payload.data()
                                : &arena_[(next.byte - arena_bytes(size)) % arena_size];
  }

  // Signed, because `next` may be stale and behind the head; the compare-and-swap then fails.
  static bool fits(Position next, Position head) {
    return static_cast<std::int32_t>(next.slot - head.slot) <= std::int32_t{slot_count} &&
           static_cast<std::int32_t>(next.byte - head.byte) <= std::int32_t{arena_size};
  }
  bool has_room(Position next) {
    // Pairs with the release in pop(): the reader is done with the space. The release below passes
    // that on to the other writers.
    const Position head = head_.load(std::memory_order_acquire);
    known_head_.store(head, std::memory_order_release);
    return fits(next, head);
  }

  // Written by the writers. Two lines apart, since processors fetch lines in pairs.
  alignas(2 * cache_line) std::atomic<Position> tail_;
  std::atomic<Position> known_head_;
  Signals signals_;

  // Written by the reader.
  alignas(2 * cache_line) std::atomic<Position> head_;

  alignas(2 * cache_line) std::array<Slot, slot_count> slots_;
  std::array<std::byte, arena_size> arena_;
};

} // namespace weft
