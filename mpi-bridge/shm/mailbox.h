// How this process writes to one endpoint of the node, be that its own or a neighbour's.
//
// Any thread may call anything. A push never waits for the reader, so a full ring cannot deadlock:
// what does not fit waits in a backlog here, in the writer's process. Packets of one writer keep
// their order. Memory is bounded another way: a mailbox reports congestion, and senders then keep
// their data and send an RTS.
#pragma once

#include "base/locking.h"
#include "base/peer_copy.h"
#include "base/process.h"
#include "base/sparse_array.h"
#include "shm/node.h"
#include "shm/protocols.h"
#include "shm/ring.h"

#include <deque>
#include <memory>
#include <vector>

namespace weft {

class Mailbox {
public:
  // Bytes that a reader holds in unexpected messages, or a writer in its backlog, before
  // congestion.
  static constexpr std::size_t storage_limit = std::size_t{16} << 20;

  Mailbox(Ring &ring, int owner)
      : ring_(&ring), doorbell_(ring.signals().doorbell, owner), owner_(owner),
        is_own_(owner == process.rank) {}

  WEFT_INLINE void push(const Header &header, const void *payload) {
    if (!try_push(header, payload)) [[unlikely]]
      push_to_backlog(header, payload);
  }
  template <class Fill> void push_with(const Header &header, Fill fill) {
    if (try_push_with(header, fill)) [[likely]]
      return;
    std::vector<std::byte> payload(header.size);
    fill(payload.data());
    push_to_backlog(header, payload.data());
  }
  // For a whole message that is too long for a packet. `serial` is read if the header has one.
  void push_pipelined(Header header, const std::byte *serial, std::span<const std::byte> message);

  // These fail, before any change, if the packet would have to wait. See Ring for `fill`.
  WEFT_INLINE bool try_push(const Header &header, const void *payload) {
    return try_push_with(header,
                         [this, payload, size = header.size](std::byte *to) WEFT_INLINE_LAMBDA {
                           copy_to_peer(to, static_cast<const std::byte *>(payload), size, this);
                         });
  }
  template <class Fill> WEFT_INLINE bool try_push_with(const Header &header, Fill fill) {
    return write([&](Ring &ring) WEFT_INLINE_LAMBDA { return ring.try_push(header, fill); });
  }
  template <class Fill>
  WEFT_INLINE bool try_push_pipelined(const Header &header, std::size_t size, Pieces pieces,
                                      Fill fill, std::span<const std::byte> prefix = {}) {
    return write([&](Ring &ring) WEFT_INLINE_LAMBDA {
      return ring.try_push_pipelined(header, size, pieces, fill, prefix);
    });
  }

  WEFT_INLINE bool is_congested() {
    return ring_->signals().congested.load(std::memory_order_relaxed) ||
           backlog_is_long_.load(std::memory_order_relaxed);
  }
  // Has the progress thread of the reader's process keep an eye on the reader, which may be
  // computing although another rank waits for it. Comes after the packet or the work that gives the
  // reason. That needs no fence, since the thread comes back once more after it has taken a
  // request.
  WEFT_INLINE void ask_for_watch() {
    if (!ring_->wants_watch().load(std::memory_order_relaxed)) [[unlikely]]
      begin_watch();
  }
  Doorbell &doorbell() { return doorbell_; }
  SharedCopy &shared_copy() { return ring_->shared_copy(); }

  // The reader empties a backlog in its own process. One for a neighbour needs these, which the
  // progress thread calls if nobody else does. True if a packet has moved.
  WEFT_INLINE static bool has_backlogs() {
    return backlogs_for_neighbours_.load(std::memory_order_relaxed) != nullptr;
  }
  static bool flush_backlogs();
  // Whether the calling thread has added to a backlog since it last saw none. Only such a thread
  // flushes at each turn of a wait, or all waiters of the process would fight over one line.
  WEFT_INLINE static bool has_own_backlogs() {
    return has_added_to_backlog_ && (has_added_to_backlog_ = has_backlogs());
  }

protected:
  // The acquire pairs with the release in flush_backlog().
  WEFT_INLINE bool has_backlog() const { return has_backlog_.load(std::memory_order_acquire); }
  bool flush_backlog();

  Ring *const ring_;

private:
  struct Waiting {
    Header header;
    std::vector<std::byte> payload;

    std::size_t cost() const { return sizeof(Waiting) + payload.size(); }
  };

  template <class Push> WEFT_INLINE bool write(Push push) {
    if (!is_own_)
      told_other_process.has_happened();
    if (has_backlog()) [[unlikely]]
      return false;
    bool pushed = false;
    if constexpr (locking == Locking::LockFree) {
      pushed = push(*ring_);
    } else {
      const ObjectSection section(writer_lock_);
      pushed = push(*ring_);
    }
    // Claiming the slot was sequentially consistent, so ringing the doorbell needs no fence. A
    // reader that sees a claimed slot does not sleep.
    doorbell_.ring_after_fence();
    return pushed;
  }
  WEFT_COLD void push_to_backlog(const Header &header, const void *payload);
  void add_to_backlog(Waiting packet);
  bool try_push_waiting(const Waiting &packet);
  WEFT_COLD void begin_watch();
  void enlist();

  // A stack of mailboxes. Whoever flushes takes it whole, and puts back those that still wait.
  static inline constinit std::atomic<Mailbox *> backlogs_for_neighbours_ = nullptr;
  static inline WEFT_THREAD_LOCAL bool has_added_to_backlog_ = false;

  // Rarely written.
  Doorbell doorbell_;
  std::atomic<bool> has_backlog_ = false;
  std::atomic<bool> backlog_is_long_ = false;
  const int owner_;
  const bool is_own_;

  alignas(cache_line) ObjectLock writer_lock_; // unused at the lock-free level
  std::mutex backlog_mutex_;
  std::unique_ptr<std::deque<Waiting>> backlog_; // most mailboxes never need one
  std::size_t backlog_bytes_ = 0;
  bool is_listed_ = false;
  Mailbox *next_listed_ = nullptr;
};

namespace shm {

// By mailbox number. An entry is set once, and its mailbox is never destroyed.
class MailboxTable : public SparseArray<Mailbox, max_team_size * max_mailbox_blocks> {};

inline constinit MailboxTable own_mailboxes;

WEFT_COLD Mailbox &connect(int owner, std::uint32_t mailbox);

// Null for a rank on another node.
WEFT_INLINE Mailbox *mailbox_at(int owner, std::uint32_t mailbox) {
  if (owner == process.rank)
    return own_mailboxes.get(mailbox);
  const Neighbour *const neighbour = neighbours[owner];
  if (neighbour == nullptr)
    return nullptr;
  // The acquire pairs with the release in connect().
  const MailboxTable *table = neighbour->mailboxes.load(std::memory_order_acquire);
  Mailbox *const known = table != nullptr ? table->get(mailbox) : nullptr;
  return known != nullptr ? known : &connect(owner, mailbox);
}
WEFT_INLINE Mailbox *mailbox_at(const Address &address) {
  return mailbox_at(address.process, address.mailbox);
}

WEFT_INLINE Distance distance_to(int other) {
  if (other == process.rank)
    return Distance::AddressSpace;
  return is_neighbour(other) ? Distance::Node : Distance::Network;
}

// The address must be on this node. The reference stays valid.
inline Doorbell &doorbell_of(const Address &address) { return mailbox_at(address)->doorbell(); }

// Makes the ring of a mailbox of this process, where neighbours can find it.
Ring &make_ring(std::uint32_t mailbox);

} // namespace shm
} // namespace weft
