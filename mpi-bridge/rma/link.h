// One origin's traffic on one window to one other process.
//
// Small blocks travel inside orders, and writes among them get no answer until somebody asks. Large
// ones go as ordinary messages, straight between the buffers. An accumulate is cut into orders
// whatever its size, which keeps it in order and spares the target any buffer. An origin that is
// too far ahead of its target waits, so memory is bounded on both sides.
//
// The rank's tasks and inner teams may call anything at once; each function takes the rank's lock.
#pragma once

#include "comm/comm.h"
#include "rma/protocol.h"
#include "rma/target.h"

#include <list>

namespace weft::rma {

// Stands for everything that a link had to wait for when it was handed out. 0 is nothing.
using Ticket = std::uint64_t;

// An origin's buffer as contiguous bytes, which are a copy if the buffer has gaps.
struct Packed {
  struct Copy {
    Bytes bytes;
    Buffer unpack_to; // of a result
    std::size_t size;
    DatatypeHold hold;
  };

  static Packed source(const Buffer &buffer);
  // Room for the first `size` bytes of the buffer.
  static Packed result(const Buffer &buffer, std::size_t size);
  void deliver() const {
    if (copy != nullptr)
      copy->unpack_to.unpack(copy->bytes.get(), copy->size);
  }

  std::byte *data = nullptr;
  std::shared_ptr<Copy> copy;
};

class Link : public std::enable_shared_from_this<Link> {
public:
  // `contact` is any target in the process.
  Link(const Comm &comm, const Target &contact, bool dynamic, Link *older_link);

  // Each returns the ticket after which the origin's buffers are the user's again.
  Ticket put(const Target &target, ElementCursor &blocks, const Packed &source);
  Ticket get(const Target &target, ElementCursor &blocks, const Packed &result);
  // As AtomicSection::apply; `result` may be absent.
  Ticket accumulate(const Target &target, ElementCursor &blocks, const Update &update,
                    std::span<const std::byte> operands, const Packed &result);
  void compare_and_swap(const Target &target, Block block, const std::byte *operands, void *result);

  // The common case of put(): one block of at most eager_limit bytes.
  void put_small(const Target &target, Block block, const std::byte *data);

  // `answer` completes as protocol.h says for the command.
  void request_lock(const Target &target, Command command, Request &answer, std::byte *refusal);
  // The target lets go once the operations so far are complete there.
  void unlock(const Target &target);
  // The ticket after which all operations so far are complete at their targets.
  Ticket confirm();
  // The ticket after which they are complete at the origin.
  Ticket local_completion();

  bool is_done(Ticket ticket);
  void wait_for(Ticket ticket);
  // The first one since the last call.
  std::optional<Miss> take_miss();

  Endpoint &owner;
  Link *const older;

private:
  // An answer that is still to come.
  struct Pending {
    explicit Pending(Endpoint &endpoint) : answer(endpoint), data(endpoint) {}

    Request answer;
    Request data; // of a LargePut
    Packed buffer;
    bool delivers = false; // the last for its buffer
    std::size_t cost = 0;
    Miss miss{};
  };

  class Batch;

  void send(const Order &order, Block block, std::span<const std::byte> data);
  void send(std::span<const std::byte> head, std::span<const std::byte> data);
  Pending &add_pending(std::size_t cost);
  // For the next order that is sent.
  Pending &expect_answer(const Target &target, void *into, std::size_t size, std::size_t cost);
  void ask_for_confirmation(const Target &target, Command command);
  Ticket deliver_later(const Packed &result);
  void retire_answered();
  void hold_back();

  const Target contact_;
  const Address service_;
  const bool dynamic_;
  Envelope envelope_; // of the next order

  std::list<Pending> pending_;
  std::list<Pending> spare_;
  Ticket issued_ = 0;
  Ticket retired_ = 0;
  Ticket last_with_buffer_ = 0;
  Ticket last_large_ = 0;
  std::size_t pending_cost_ = 0;
  std::size_t unanswered_cost_ = 0; // of the orders since the last one that will be answered
  bool may_have_missed_ = false;
  std::optional<Miss> miss_;
};

} // namespace weft::rma
