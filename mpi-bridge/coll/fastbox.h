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

namespace weft::coll {

// Must start as zeroed memory.
struct Fastbox {
  template <std::size_t capacity> struct Slot {
    std::atomic<std::uint32_t> id; // 0 while it is free
    std::uint32_t size;
    std::array<std::byte, capacity> data;
  };
  static constexpr std::size_t tiny_size = 8;
  static constexpr std::size_t largest_size = 5 * cache_line - 8;
  static constexpr std::size_t depth = 6;

  // Indexed by the sender's side. A rank may be one exchange ahead, hence two tiny slots.
  alignas(cache_line) std::array<std::array<Slot<tiny_size>, 2>, 2> tiny;
  // Written by the side that did not make the box.
  alignas(cache_line) std::atomic<bool> is_attached;
  std::atomic<bool> is_detached;
  alignas(cache_line) std::array<std::array<Slot<largest_size>, depth>, 2> slots;
};
static_assert(sizeof(Fastbox::tiny) == cache_line);

// One rank's end of a fastbox. Side 0 makes the box and sends its key; until side 1 has attached
// it, all messages go the ordinary way. Under the rank's lock, but for try_receive().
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
    if (size > Fastbox::largest_size || !(is_open_ || check_if_open()))
      return false;
    Fastbox &box = *box_.load(std::memory_order_relaxed);
    // A rank that only sends would fight its reader for the shared line.
    if (size <= Fastbox::tiny_size && unanswered_.load(std::memory_order_relaxed) < 2) {
      prefetch_for_write(&box.tiny);
      unanswered_.store(unanswered_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
      if (try_fill(box.tiny[side_][0], id, buffer) || try_fill(box.tiny[side_][1], id, buffer))
        return true;
    }
    return try_send_in_slot(box, id, turn, buffer, patient);
  }

  // Whether a message for this buffer is likely to come through the box.
  bool expects(const Buffer &buffer) const {
    return buffer.bytes() <= Fastbox::largest_size &&
           box_.load(std::memory_order_relaxed) != nullptr;
  }

  // Passes the message with this id to `take(data, size)`, if it is there. One thread for each id.
  template <class Take>
  WEFT_INLINE bool try_receive(std::uint32_t id, std::uint32_t turn, Take take) {
    // The acquire pairs with the releases in make_box() and attach().
    Fastbox *const box = box_.load(std::memory_order_acquire);
    if (box == nullptr)
      return false;
    const int sender = 1 - side_;
    if (try_empty(box->tiny[sender][0], id, take) || try_empty(box->tiny[sender][1], id, take))
      return true;
    if (!try_empty(box->slots[sender][turn % Fastbox::depth], id, take))
      return false;
    __builtin_prefetch(&box->slots[sender][(turn + 1) % Fastbox::depth]);
    return true;
  }

  int rank = MPI_UNDEFINED; // of the other end
  // The last small message came the ordinary way, so the next one may too.
  std::atomic<bool> was_bypassed = true;

private:
  template <class Slot>
  WEFT_INLINE bool try_fill(Slot &slot, std::uint32_t id, const Buffer &buffer) {
    // The acquire pairs with the release in try_empty().
    if (slot.id.load(std::memory_order_acquire) != 0)
      return false;
    const std::size_t size = buffer.bytes();
    buffer.pack(slot.data.data());
    slot.size = static_cast<std::uint32_t>(size);
    slot.id.store(id, std::memory_order_release);
    bell_->ring();
    count(Counter::shared_lines_written, (size + 7) / cache_line + 1);
    return true;
  }

  template <class Slot, class Take>
  WEFT_INLINE bool try_empty(Slot &slot, std::uint32_t id, Take take) {
    // The acquire pairs with the release in try_fill().
    if (slot.id.load(std::memory_order_acquire) != id)
      return false;
    take(slot.data.data(), slot.size);
    slot.id.store(0, std::memory_order_release);
    unanswered_.store(0, std::memory_order_relaxed);
    return true;
  }

  bool check_if_open();
  bool try_send_in_slot(Fastbox &box, std::uint32_t id, std::uint32_t turn, const Buffer &buffer,
                        bool patient);

  std::atomic<Fastbox *> box_ = nullptr;
  Doorbell *bell_ = nullptr;
  Key key_ = 0;
  Address peer_{};
  int side_ = 0;
  bool is_open_ = false;            // both ends watch the box
  std::atomic<int> unanswered_ = 0; // tiny messages sent since the last one was received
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
