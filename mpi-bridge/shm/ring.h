// A bounded lock-free queue of packets, from any thread of the node to one reader at a time.
//
// It holds no pointer, so processes may map it anywhere. A packet takes one slot, a cache line that
// holds its ready stamp, its header and a short payload; a longer payload goes into the arena. One
// compare-and-swap claims both. The reader never writes to a slot, and publishes how far it has
// read in a line that writers look at only when the ring seems full. Where many writers compete,
// they claim in batches.
//
// Two ranks that stream to each other wait less if more fits between them. So the arena may have an
// annex, which long payloads run on into once the ring has carried many. Until then the annex costs
// no memory.
#pragma once

#include "base/backoff.h"
#include "base/causality.h"
#include "base/counters.h"
#include "shm/doorbell.h"
#include "shm/funnel.h"
#include "shm/packet.h"
#include "shm/shared_copy.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <span>
#include <sys/mman.h>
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
  // The arena and its annex together.
  static constexpr std::uint32_t largest_arena = 4 << 20;

  // Must come before the first use. The annex is the `size` bytes that follow the object.
  void set_annex(std::uint32_t size) { annex_size_ = size; }
  std::size_t size_with_annex() const { return sizeof(Ring) + annex_size_; }

  // `fill(payload)` writes header.size bytes and must not throw. Fails before any change.
  template <class Fill> WEFT_INLINE bool try_push(const Header header, Fill fill) {
    WEFT_ASSERT(header.kind != PacketKind::Pipelined);
    Position next{};
    Slot *const slot = claim(arena_bytes(header.size), next);
    if (slot == nullptr) [[unlikely]]
      return false;
    fill(header.size <= inline_limit ? slot->payload.data() : ending_at(next.byte, header.size));
    if (header.size > inline_limit)
      note_end(*slot, next);
    publish(*slot, header, next);
    return true;
  }

  // The same for a payload that `fill(to, offset, size)` writes a piece at a time. `prefix`
  // comes before the Pipeline.
  template <class Fill>
  WEFT_INLINE bool try_push_pipelined(const Header header, std::size_t size, Pieces pieces,
                                      Fill fill, std::span<const std::byte> prefix = {}) {
    WEFT_ASSERT(header.kind == PacketKind::Pipelined && size <= arena_size);
    Position next{};
    Slot *const slot = claim(round_up(size, cache_line), next);
    if (slot == nullptr) [[unlikely]]
      return false;
    std::byte *const bytes = ending_at(next.byte, size);
    auto &pipeline = *reinterpret_cast<Pipeline *>(&slot->payload[prefix.size()]);
    for (std::size_t done = 0; done != size;) {
      const std::size_t part = pieces.next(done, size);
      fill(bytes + done, done, part);
      space_used_.has_happened();
      pipeline.written_.store(done + part, std::memory_order_release);
      if (std::exchange(done, done + part) == 0) {
        note_end(*slot, next);
        std::ranges::copy(prefix, slot->payload.begin());
        pipeline.size_ = size;
        pipeline.distance_ = bytes - &slot->payload[prefix.size()];
        publish(*slot, header, next);
        WEFT_PAUSE_POINT("ring.first_piece_written");
      }
    }
    return true;
  }

  // A hint; any thread may ask.
  WEFT_INLINE bool has_packet() {
    const Position head = head_.load(std::memory_order_relaxed);
    prefetch_payload(head);
    return stamp_of(slots_[head.slot % slot_count]).load(std::memory_order_relaxed) ==
           head.slot + 1;
  }
  WEFT_INLINE std::uint32_t packets_read() const {
    return head_.load(std::memory_order_relaxed).slot;
  }

  // Passes the oldest packet to `take(header, payload)`. If that throws, the packet stays. It must
  // read all of a Pipeline.
  template <class Take> WEFT_INLINE bool pop(Take take) {
    return pop_if([](const Header &, const std::byte *) { return true; }, take);
  }

  // The same, unless `is_wanted(header, payload)` is false.
  template <class Wanted, class Take> WEFT_INLINE bool pop_if(Wanted is_wanted, Take take) {
    const Position head = head_.load(std::memory_order_relaxed);
    Slot &slot = slots_[head.slot % slot_count];
    prefetch_payload(head);
    // Pairs with the release in publish().
    if (stamp_of(slot).load(std::memory_order_acquire) != head.slot + 1)
      return false;
    const bool is_inline = slot.header.size <= inline_limit;
    const bool uses_arena = !is_inline || slot.header.kind == PacketKind::Pipelined;
    const Position next{head.slot + 1, uses_arena ? end_of(slot) : head.byte};
    const std::byte *const payload =
        is_inline ? slot.payload.data() : ending_at(next.byte, slot.header.size);
    if (!is_wanted(slot.header, payload))
      return false;
    // The next slot can travel during the copy.
    if (uses_arena || slot.header.kind == PacketKind::Data)
      __builtin_prefetch(&slots_[next.slot % slot_count]);
    take(slot.header, payload);
    WEFT_ASSERT(packets_read() == head.slot);
    space_used_.has_happened();
    head_.store(next, std::memory_order_release);
    return true;
  }

  // Whether no packet is queued or being written.
  bool is_drained() const { return tail_.load().slot == packets_read(); }

  // Writers read these for each packet, and they seldom change.
  struct Signals {
    Doorbell::Word doorbell;
    // The reader holds so many unexpected messages that senders should keep their data.
    std::atomic<bool> congested;
  };
  Signals &signals() { return signals_; }
  std::atomic<bool> &wants_watch() { return wants_watch_; } // see Mailbox::ask_for_watch()
  SharedCopy &shared_copy() { return shared_copy_; }

private:
  static constexpr std::uint32_t prefetch_distance = 4;
  static constexpr std::uint32_t shortest_in_annex = 4096;
  static constexpr std::uint32_t laps_before_annex = 16;
  // A writer turns to the funnels once this many claims have come between its look at the tail and
  // its own. Fewer writers are quicker without.
  static constexpr std::uint32_t least_rivals = 4;
  // A longer payload takes the reader more time than its claim takes the writer.
  static constexpr std::uint32_t longest_in_batch = 512;

  // Both count on and wrap around at 2^32. Each lap of the arena counts as `largest_arena` bytes.
  struct alignas(8) Position {
    std::uint32_t slot;
    std::uint32_t byte;

    bool is_refusal() const { return byte == refused.byte; }
  };
  static constexpr Position refused{0, 1}; // bytes are claimed in whole lines
  // Where the thread has last met many other writers, and which funnel it takes there.
  struct Rivalry {
    const Ring *ring;
    std::uint32_t funnel;
  };
  struct alignas(cache_line) Slot {
    Header header;
    std::array<std::byte, inline_limit> payload;
  };
  static_assert(sizeof(Slot) == cache_line &&
                sizeof(Serial) + sizeof(Pipeline) + sizeof(std::uint32_t) <= inline_limit);

  static std::atomic_ref<std::uint32_t> stamp_of(Slot &slot) {
    return std::atomic_ref(slot.header.carrier);
  }
  static std::uint32_t arena_bytes(std::uint32_t size) {
    return size <= inline_limit ? 0 : round_up(size, cache_line);
  }
  // A slot whose payload is in the arena says in its last word where that ends.
  WEFT_INLINE static std::uint32_t end_of(const Slot &slot) {
    return load_as<std::uint32_t>(&slot.payload[inline_limit - sizeof(std::uint32_t)]);
  }
  // Must follow the writing of the payload, during which a reader would take the slot's line back.
  WEFT_INLINE static void note_end(Slot &slot, Position next) {
    std::memcpy(&slot.payload[inline_limit - sizeof next.byte], &next.byte, sizeof next.byte);
  }
  // The next payload's first lines then travel together with its slot, and not after it.
  WEFT_INLINE void prefetch_payload(Position head) {
    if (head.byte == 0)
      return; // the arena has no pages yet
    const std::byte *const next = ending_at(head.byte, 0);
    __builtin_prefetch(next);
    __builtin_prefetch(next + cache_line);
  }
  WEFT_INLINE std::byte *ending_at(std::uint32_t end, std::size_t size) {
    return reinterpret_cast<std::byte *>(&arena_) +
           (end - round_up(size, cache_line)) % largest_arena;
  }

  // A payload never wraps: one that would starts again at the arena's beginning.
  WEFT_INLINE Position after(Position position, std::uint32_t slots, std::uint32_t needed) const {
    const std::uint32_t offset = position.byte % largest_arena;
    if (needed == 0 || offset + needed <= arena_size) [[likely]]
      return {position.slot + slots, position.byte + needed};
    const bool enters_annex = needed >= shortest_in_annex && !core_is_crowded() &&
                              position.byte / largest_arena >= laps_before_annex;
    const bool goes_on =
        (offset > arena_size || enters_annex) && offset + needed <= arena_size + annex_size_;
    return {position.slot + slots, position.byte + needed + (goes_on ? 0 : largest_arena - offset)};
  }

  // Returns the new tail, or `refused` if there is no room.
  WEFT_INLINE Position advance_tail(std::uint32_t slots, std::uint32_t needed) {
    for (Position claimed = tail_.load(std::memory_order_relaxed);;) {
      const Position next = after(claimed, slots, needed);
      // Acquire, as has_room() explains.
      if (!fits(next, known_head_.load(std::memory_order_acquire)) && !has_room(next)) [[unlikely]]
        return refused;
      // Sequentially consistent: the writer's look at the doorbell must come after it.
      if (tail_.compare_exchange_weak(claimed, next)) [[likely]]
        return next;
      if (claimed.slot + slots - next.slot >= least_rivals)
        note_rivals(claimed.slot);
    }
  }
  // On a crowded core, a batch would often wait for a writer that is not running.
  void note_rivals(std::uint32_t funnel) {
    if (!core_is_crowded())
      rivalry_ = {this, funnel};
  }
  Position claim_among_rivals(std::uint32_t needed);

  WEFT_INLINE Slot *claim(std::uint32_t needed, Position &next) {
    next = rivalry_.ring != this ? advance_tail(1, needed) : claim_among_rivals(needed);
    if (next.is_refusal()) [[unlikely]]
      return nullptr;
    space_used_.takes_effect();
    WEFT_PAUSE_POINT("ring.claimed");
    if (needed >= shortest_in_annex && next.byte % largest_arena > arena_size &&
        !has_annex_pages_.load(std::memory_order_relaxed)) [[unlikely]]
      get_annex_pages();
    count(Counter::shared_lines_written, 2 + needed / cache_line);
    return &slots_[(next.slot - 1) % slot_count];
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
    space_used_.has_happened();
    stamp_of(slot).store(next.slot, std::memory_order_release);
    // The next compare-and-swap waits for this thread's stores, so they should not miss. Among
    // rivals, that slot is another writer's.
    if (rivalry_.ring != this)
      prefetch_for_write(&slots_[(next.slot - 1 + prefetch_distance) % slot_count]);
  }

  // One system call is several times quicker than a fault for each page. A failure does no harm.
  WEFT_COLD void get_annex_pages() {
    constexpr int populate_for_write = 23; // MADV_POPULATE_WRITE, which older headers lack
    has_annex_pages_.store(true, std::memory_order_relaxed);
    madvise(this, size_with_annex(), populate_for_write);
  }

  // Signed, because `next` may be stale and behind the head; the compare-and-swap then fails.
  static bool fits(Position next, Position head) {
    return static_cast<std::int32_t>(next.slot - head.slot) <= std::int32_t{slot_count} &&
           static_cast<std::int32_t>(next.byte - head.byte) <= std::int32_t{largest_arena};
  }
  bool has_room(Position next) {
    // Pairs with the release in pop_if(): the reader is done with the space. The release below
    // passes that on to the other writers.
    const Position head = head_.load(std::memory_order_acquire);
    if (!fits(next, head))
      return false;
    known_head_.store(head, std::memory_order_release);
    return true;
  }

  static inline WEFT_THREAD_LOCAL Rivalry rivalry_{};

  // Written by the writers. Two lines apart, since processors fetch lines in pairs.
  alignas(2 * cache_line) std::atomic<Position> tail_;
  std::atomic<Position> known_head_;
  std::atomic<bool> has_annex_pages_;
  Cause space_used_;
  std::uint32_t annex_size_;

  // Written by the reader.
  alignas(2 * cache_line) std::atomic<Position> head_;

  // Seldom written.
  alignas(2 * cache_line) Signals signals_;
  std::atomic<bool> wants_watch_;

  alignas(2 * cache_line) SharedCopy shared_copy_;
  // Four keep the reader busy, and more would only make the batches smaller.
  std::array<Funnel<Position>, 4> funnels_;
  alignas(2 * cache_line) std::array<Slot, slot_count> slots_;
  std::array<std::byte, arena_size> arena_;
};

} // namespace weft
