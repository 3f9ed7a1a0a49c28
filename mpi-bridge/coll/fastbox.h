// A short way for the small messages of one communicator's collectives between two ranks of a node.
//
// A fastbox is shared memory with a few slots for each direction. A message in it carries an id,
// which no other pending message of the pair has, so it needs no matching and no order. The
// smallest messages of both directions share one cache line: an exchange or an answer then moves
// that line once. A sender that finds no free slot sends an ordinary message, and so a receiver
// must look for both.
#pragma once

#include "comm/comm.h"
#include "datatype/buffer.h"
#include "shm/heap.h"

#include <optional>

namespace weft::coll {

// Must start as zeroed memory.
struct Fastbox {
  static constexpr std::size_t tiny_size = 8;
  static constexpr std::size_t largest_size = 5 * cache_line - 8;
  static constexpr std::size_t depth = 6;

  // One side's half of the shared line, which only that side writes. It has two slots, since a rank
  // may be one exchange ahead. A slot is full while its phase differs from its bit in the other
  // side's `taken`, which that side updates when it next sends.
  struct alignas(cache_line / 2) TinySlots {
    std::array<std::array<std::byte, tiny_size>, 2> data;
    std::array<std::atomic<std::uint32_t>, 2> id;
    std::array<std::atomic<std::uint8_t>, 2> size_and_phase; // the phase is the lowest bit
    std::atomic<std::uint8_t> taken;
  };
  struct Slot {
    std::atomic<std::uint32_t> id; // 0 while it is free
    std::uint32_t size;
    std::array<std::byte, largest_size> data;
  };

  // Indexed by the sender's side.
  alignas(cache_line) std::array<TinySlots, 2> tiny;
  // Written by the side that did not make the box.
  alignas(cache_line) std::atomic<bool> is_attached;
  std::atomic<bool> is_detached;
  alignas(cache_line) std::array<std::array<Slot, depth>, 2> slots;
};
static_assert(sizeof(Fastbox::tiny) == cache_line);

// One rank's end of a fastbox. Side 0 makes the box and sends its key; until side 1 has attached
// it, all messages go the ordinary way. Under the rank's lock.
class FastboxEnd {
public:
  using Key = shm::Offset; // in the heap of its maker; 0 if there was no memory

  FastboxEnd() = default;
  ~FastboxEnd();
  FastboxEnd(const FastboxEnd &) = delete;
  FastboxEnd &operator=(const FastboxEnd &) = delete;

  void point_at(int peer_rank, const Address &peer, int side);
  bool makes_the_box() const { return side_ == 0; }
  Key make_box();
  void attach(Key key);

  // `turn` chooses the slot, and should count up. A `patient` sender waits a moment for it.
  WEFT_INLINE bool try_send(std::uint32_t id, std::uint32_t turn, const Buffer &buffer,
                            bool patient) {
    const std::size_t size = buffer.bytes();
    const unsigned full = sent_phases_ ^ peer_has_taken_;
    if (size > Fastbox::tiny_size || full == 3 || !is_open_ || !buffer.is_contiguous())
      return size <= Fastbox::largest_size && try_send_in_slot(id, turn, buffer, patient);
    // Only stores: a load would wait for the line, and let the peer take it back meanwhile.
    const unsigned index = full & 1;
    Fastbox::TinySlots &mine = box_->tiny[side_];
    sent_phases_ ^= 1 << index;
    copy_tiny(mine.data[index].data(), buffer.data(), size);
    mine.id[index].store(id, std::memory_order_relaxed);
    mine.taken.store(announced_ = taken_phases_, std::memory_order_release);
    mine.size_and_phase[index].store(2 * size + (sent_phases_ >> index & 1),
                                     std::memory_order_release);
    bell_->ring();
    count(Counter::shared_lines_written);
    return true;
  }

  // Whether a message of this size is likely to come through the box.
  bool expects(std::size_t size) const { return size <= Fastbox::largest_size && box_ != nullptr; }

  // Takes the message with this id, if it is there, and gives its size. Unless that is too large,
  // the data goes to `buffer`.
  WEFT_INLINE std::optional<std::size_t> try_receive(std::uint32_t id, std::uint32_t turn,
                                                     const Buffer &buffer) {
    if (box_ == nullptr)
      return std::nullopt;
    const Fastbox::TinySlots &theirs = box_->tiny[1 - side_];
    for (unsigned index = 0; index < 2; ++index) {
      // The acquires pair with the releases in try_send().
      const unsigned stamp = theirs.size_and_phase[index].load(std::memory_order_acquire);
      if (((stamp ^ taken_phases_ >> index) & 1) == 0 ||
          theirs.id[index].load(std::memory_order_relaxed) != id)
        continue;
      const std::size_t size = stamp / 2;
      peer_has_taken_ = theirs.taken.load(std::memory_order_acquire);
      taken_phases_ ^= 1 << index;
      if (size <= buffer.bytes() && buffer.is_contiguous()) [[likely]]
        copy_tiny(buffer.data(), theirs.data[index].data(), size);
      else if (size <= buffer.bytes())
        buffer.unpack(theirs.data[index].data(), size);
      return size;
    }
    // The acquire pairs with the release in try_send_in_slot().
    if (box_->slots[1 - side_][turn % Fastbox::depth].id.load(std::memory_order_acquire) != id)
      return std::nullopt;
    return take_from_slot(turn, buffer);
  }

  int rank = MPI_UNDEFINED; // of the other end
  // The last small message came the ordinary way, so the next one may too.
  bool was_bypassed = true;

private:
  // Without a call, for any size up to 8.
  WEFT_INLINE static void copy_tiny(std::byte *to, const std::byte *from, std::size_t size) {
    if (size == 8) {
      std::memcpy(to, from, 8);
    } else if (size >= 4) {
      std::memcpy(to, from, 4);
      std::memcpy(to + size - 4, from + size - 4, 4);
    } else if (size != 0) {
      to[0] = from[0];
      to[size / 2] = from[size / 2];
      to[size - 1] = from[size - 1];
    }
  }

  bool check_if_open();
  bool try_send_in_slot(std::uint32_t id, std::uint32_t turn, const Buffer &buffer, bool patient);
  std::size_t take_from_slot(std::uint32_t turn, const Buffer &buffer);

  Fastbox *box_ = nullptr;
  Doorbell *bell_ = nullptr;
  Key key_ = 0;
  Address peer_{};
  int side_ = 0;
  bool is_open_ = false; // both ends watch the box
  // A bit for each tiny slot.
  std::uint8_t sent_phases_ = 0;
  std::uint8_t peer_has_taken_ = 0;
  std::uint8_t taken_phases_ = 0;
  std::uint8_t announced_ = 0; // taken_phases_, as the peer can see it
};

struct Position;

// A rank's fastboxes in one communicator: to its parent and children in the tree of its node, or to
// all ranks of a node that has few.
class Fastboxes : public std::enable_shared_from_this<Fastboxes> {
public:
  Fastboxes(const Comm &comm, const Position &position);

  // Starts to set them up, under a tag that no collective has. All ranks of the node must call it.
  void open(Comm &comm, int tag);

  std::span<FastboxEnd> ends() { return ends_; }

private:
  class KeyTransfer;

  std::vector<FastboxEnd> ends_;
};

} // namespace weft::coll
