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

  // The bytes of a state: the size of each slot, then the slots' phases, then the phases that this
  // side has taken. It is one word, since the peer may take the line away between any two stores.
  static constexpr unsigned phases_at = 16;
  static constexpr unsigned taken_at = 24;

  // One side's half of the shared line, which only that side writes. It has two slots, since a rank
  // may be one exchange ahead. A slot is full while its phase differs from its bit in the other
  // side's state, which that side updates when it next sends.
  struct alignas(cache_line / 2) TinySlots {
    std::array<std::uint64_t, 2> data;
    std::array<std::atomic<std::uint32_t>, 2> id;
    std::atomic<std::uint32_t> state;
  };
  struct Slot {
    std::atomic<std::uint32_t> id; // 0 while it is free
    std::uint32_t size;
    std::array<std::byte, largest_size> data;
  };

  // Indexed by the sender's side.
  alignas(cache_line) std::array<TinySlots, 2> tiny;
  alignas(cache_line) std::atomic<bool> is_attached; // by the side that did not make it
  std::atomic<bool> has_sleeper;                     // see FastboxEnd::is_woken
  std::atomic<std::uint32_t> users;                  // but for its maker
  alignas(cache_line) std::array<std::array<Slot, depth>, 2> slots;
};
static_assert(sizeof(Fastbox::tiny) == cache_line);

// One rank's end of a fastbox. Side 0 makes the box and sends its key; until side 1 has attached
// it, all messages go the ordinary way. The lock of the rank's main endpoint guards it.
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

  // `turn` chooses the slot, and should count up. A sender that `blocks` waits a moment for it.
  WEFT_INLINE bool try_send(std::uint32_t id, std::uint32_t turn, const Buffer &buffer,
                            bool blocks) {
    const std::size_t size = buffer.bytes();
    if (!(size <= Fastbox::tiny_size && buffer.is_contiguous() &&
          try_send_word(id, gather_word(buffer.data(), size), size)) &&
        (size > Fastbox::largest_size || !try_send_in_slot(id, turn, buffer, blocks)))
      return false;
    if (must_wake_)
      bell_->ring();
    else
      bell_->ring_after_fence();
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
    if (const std::optional<TinyMessage> found = find_tiny(id)) {
      const std::uint64_t word = take_tiny(*found);
      if (found->size() <= buffer.bytes() && buffer.is_contiguous()) [[likely]]
        scatter_word(buffer.data(), word, found->size());
      else if (found->size() <= buffer.bytes())
        unpack_word(buffer, word, found->size());
      return found->size();
    }
    // The acquire pairs with the release in try_send_in_slot().
    if (box_->slots[1 - side_][turn % Fastbox::depth].id.load(std::memory_order_acquire) != id)
      return std::nullopt;
    return take_from_slot(turn, buffer);
  }

  int rank = MPI_UNDEFINED; // of the other end
  // The last small message came the ordinary way, so the next one may too.
  bool was_bypassed = true;
  // A fence holds a sender up until the line has come to it. So the doorbell is sure to ring only
  // if the rank has expected to sleep. Else it must take naps.
  bool is_woken = false;

private:
  struct TinyMessage {
    std::size_t size() const { return state >> 8 * index & 0xff; }

    std::uint32_t state;
    unsigned index;
  };

  WEFT_INLINE bool try_send_word(std::uint32_t id, std::uint64_t word, std::size_t size) {
    const unsigned full = (state_ >> Fastbox::phases_at ^ peer_has_taken_) & 3;
    if (full == 3 || !is_open_)
      return false;
    // Only stores: a load would wait for the line, and let the peer take it back meanwhile.
    const unsigned index = full & 1;
    mine_->data[index] = word;
    mine_->id[index].store(id, std::memory_order_relaxed);
    state_ = (state_ & ~(0xffU << 8 * index)) | size << 8 * index;
    state_ ^= 1U << (Fastbox::phases_at + index);
    announce();
    count(Counter::shared_lines_written);
    return true;
  }
  WEFT_INLINE std::optional<TinyMessage> find_tiny(std::uint32_t id) const {
    // The acquire pairs with the release in announce().
    const std::uint32_t state = theirs_->state.load(std::memory_order_acquire);
    const unsigned full = state >> Fastbox::phases_at ^ taken_phases_;
    if ((full & 3) == 0)
      return std::nullopt;
    // Mostly one slot is full, and choosing it takes no branch.
    const unsigned first = ~full & 1;
    if (theirs_->id[first].load(std::memory_order_relaxed) == id) [[likely]]
      return TinyMessage{state, first};
    if ((full & 3) == 3 && theirs_->id[1].load(std::memory_order_relaxed) == id)
      return TinyMessage{state, 1};
    return std::nullopt;
  }
  WEFT_INLINE std::uint64_t take_tiny(TinyMessage message) {
    peer_has_taken_ = message.state >> Fastbox::taken_at;
    taken_phases_ ^= 1 << message.index;
    return theirs_->data[message.index];
  }
  [[gnu::noinline]] static void unpack_word(const Buffer &buffer, std::uint64_t word,
                                            std::size_t size) {
    buffer.unpack(&word, size);
  }
  WEFT_INLINE void announce() {
    state_ = (state_ & ((1U << Fastbox::taken_at) - 1)) | taken_phases_ << Fastbox::taken_at;
    mine_->state.store(state_, std::memory_order_release);
  }

  void use_box(Fastbox *box);
  bool check_if_open();
  bool try_send_in_slot(std::uint32_t id, std::uint32_t turn, const Buffer &buffer, bool blocks);
  std::size_t take_from_slot(std::uint32_t turn, const Buffer &buffer);

  Fastbox *box_ = nullptr;
  Fastbox::TinySlots *mine_ = nullptr;
  const Fastbox::TinySlots *theirs_ = nullptr;
  Doorbell *bell_ = nullptr;
  Key key_ = 0;
  Address peer_{};
  int side_ = 0;
  bool must_wake_ = false;
  bool is_open_ = false;    // both ends watch the box
  std::uint32_t state_ = 0; // as the peer can see it
  // A bit for each tiny slot.
  std::uint8_t peer_has_taken_ = 0;
  std::uint8_t taken_phases_ = 0;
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
