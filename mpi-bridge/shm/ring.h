// A bounded lock-free queue of packets, from any thread of the node to one reader at a time.
//
// It holds no pointer, so processes may map it anywhere. A packet takes one slot, a cache line that
// holds its ready stamp, its header and a short payload; a longer payload goes into the arena. One
// compare-and-swap claims both. The reader never writes to a slot, and publishes how far it has
// read in a line that writers look at only when the ring seems full.
#pragma once

#include "base/counters.h"
#include "shm/doorbell.h"
#include "shm/packet.h"
#include "shm/shared_copy.h"

#include <array>
#include <atomic>
#include <utility>

namespace weft {

// The inline payload of a pipelined packet, whose bytes the reader takes while more are written.
class Pipeline {
public:
  std::size_t size() const { return size_; }

  // Calls `take(bytes, offset, size)` for each stretch as it is written. The writer never waits in
  // the middle, so this ends.
  template <class Take> WEFT_INLINE void read(Take take) const {
    const std::byte *const bytes = reinterpret_cast<const std::byte *>(this) + distance_;
    Backoff backoff;
    for (std::size_t done = 0, size = size_; done != size;) {
      // Pairs with the release in Ring::try_push_pipelined().
      const std::size_t written = written_.load(std::memory_order_acquire);
      if (written == done)
        backoff.pause();
      else
        take(bytes + done, done, written - done);
      done = written;
    }
  }

private:
  friend class Ring;

  std::uint32_t size_;
  std::uint32_t distance_; // from here to the bytes
  std::atomic<std::uint32_t> written_;
};

// Must start as zeroed memory, so that pages are touched only when they are used.
class Ring {
public:
  static constexpr std::uint32_t slot_count = 512;
  static constexpr std::uint32_t arena_size = 128 * 1024;

  // `fill(payload)` writes header.size bytes and must not throw. Fails before any change.
  template <class Fill> WEFT_INLINE bool try_push(const Header header, Fill fill) {
    WEFT_ASSERT(header.kind != PacketKind::Pipelined);
    Position next{};
    Slot *const slot = claim(arena_bytes(header.size), next);
    if (slot == nullptr) [[unlikely]]
      return false;
    fill(payload_of(*slot, header.size, next));
    publish(*slot, header, next);
    return true;
  }

  // The same for a payload that `fill(to, offset, size)` writes `piece` bytes at a time.
  template <class Fill>
  WEFT_INLINE bool try_push_pipelined(const Header header, std::size_t size, std::size_t piece,
                                      Fill fill) {
    WEFT_ASSERT(header.kind == PacketKind::Pipelined && size <= arena_size);
    Position next{};
    Slot *const slot = claim(round_up(size, cache_line), next);
    if (slot == nullptr) [[unlikely]]
      return false;
    std::byte *const bytes = &arena_[(next.byte - round_up(size, cache_line)) % arena_size];
    auto &pipeline = *reinterpret_cast<Pipeline *>(slot->payload.data());
    for (std::size_t done = 0; done != size;) {
      const std::size_t part = std::min(piece, size - done);
      fill(bytes + done, done, part);
      pipeline.written_.store(done + part, std::memory_order_release);
      if (std::exchange(done, done + part) == 0) {
        pipeline.size_ = size;
        pipeline.distance_ = bytes - slot->payload.data();
        publish(*slot, header, next);
        WEFT_PAUSE_POINT("ring.first_piece_written");
      }
    }
    return true;
  }

  // A hint; any thread may ask.
  WEFT_INLINE bool has_packet() {
    const std::uint32_t next = packets_read();
    return stamp_of(slots_[next % slot_count]).load(std::memory_order_relaxed) == next + 1;
  }
  WEFT_INLINE std::uint32_t packets_read() const {
    return head_.load(std::memory_order_relaxed).slot;
  }

  // Passes the oldest packet to `take(header, payload)`. If that throws, the packet stays. It must
  // read all of a Pipeline.
  template <class Take> WEFT_INLINE bool pop(Take take) {
    return pop_if([](const Header &) { return true; }, take);
  }

  // The same, unless `is_wanted(header)` is false.
  template <class Wanted, class Take> WEFT_INLINE bool pop_if(Wanted is_wanted, Take take) {
    const Position head = head_.load(std::memory_order_relaxed);
    Slot &slot = slots_[head.slot % slot_count];
    // Pairs with the release in publish().
    if (stamp_of(slot).load(std::memory_order_acquire) != head.slot + 1 || !is_wanted(slot.header))
      return false;
    const Position next = after(head, arena_bytes(slot));
    take(slot.header, payload_of(slot, slot.header.size, next));
    WEFT_ASSERT(packets_read() == head.slot);
    head_.store(next, std::memory_order_release);
    return true;
  }

  // Whether no packet is queued or being written.
  bool is_drained() const { return tail_.load().slot == packets_read(); }

  // In the line that a writer has just claimed its slot in, so that looking costs no miss.
  struct Signals {
    Doorbell::Word doorbell;
    // The reader holds so many unexpected messages that senders should keep their data.
    std::atomic<bool> congested;
  };
  Signals &signals() { return signals_; }
  SharedCopy &shared_copy() { return shared_copy_; }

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
  static_assert(sizeof(Slot) == cache_line && sizeof(Pipeline) <= inline_limit);

  static std::atomic_ref<std::uint32_t> stamp_of(Slot &slot) {
    return std::atomic_ref(slot.header.carrier);
  }
  static std::uint32_t arena_bytes(std::uint32_t size) {
    return size <= inline_limit ? 0 : round_up(size, cache_line);
  }
  WEFT_INLINE static std::uint32_t arena_bytes(const Slot &slot) {
    return slot.header.kind == PacketKind::Pipelined
               ? round_up(reinterpret_cast<const Pipeline &>(slot.payload).size(), cache_line)
               : arena_bytes(slot.header.size);
  }

  // A payload never wraps: one that would starts again at the arena's beginning.
  WEFT_INLINE static Position after(Position position, std::uint32_t needed) {
    if (needed == 0)
      return {position.slot + 1, position.byte};
    const std::uint32_t left = arena_size - position.byte % arena_size;
    return {position.slot + 1, position.byte + needed + (needed > left ? left : 0)};
  }
  WEFT_INLINE std::byte *payload_of(Slot &slot, std::uint32_t size, Position next) {
    return size <= inline_limit ? slot.payload.data()
                                : &arena_[(next.byte - arena_bytes(size)) % arena_size];
  }

  WEFT_INLINE Slot *claim(std::uint32_t needed, Position &next) {
    Position claimed = tail_.load(std::memory_order_relaxed);
    do {
      next = after(claimed, needed);
      // Acquire, as has_room() explains.
      if (!fits(next, known_head_.load(std::memory_order_acquire)) && !has_room(next)) [[unlikely]]
        return nullptr;
      // Sequentially consistent: the writer's look at the doorbell must come after it.
    } while (!tail_.compare_exchange_weak(claimed, next));
    WEFT_PAUSE_POINT("ring.claimed");
    count(Counter::shared_lines_written, 2 + needed / cache_line);
    return &slots_[claimed.slot % slot_count];
  }

  WEFT_INLINE void publish(Slot &slot, const Header &header, Position next) {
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
    prefetch_for_write(&slots_[(next.slot - 1 + prefetch_distance) % slot_count]);
  }

  // Signed, because `next` may be stale and behind the head; the compare-and-swap then fails.
  static bool fits(Position next, Position head) {
    return static_cast<std::int32_t>(next.slot - head.slot) <= std::int32_t{slot_count} &&
           static_cast<std::int32_t>(next.byte - head.byte) <= std::int32_t{arena_size};
  }
  bool has_room(Position next) {
    // Pairs with the release in pop_if(): the reader is done with the space. The release below
    // passes that on to the other writers.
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

  alignas(2 * cache_line) SharedCopy shared_copy_;
  alignas(2 * cache_line) std::array<Slot, slot_count> slots_;
  std::array<std::byte, arena_size> arena_;
};

} // namespace weft
