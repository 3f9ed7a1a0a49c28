// The active messages of one endpoint of an origin, on one window, to one other process.
//
// Small blocks travel inside the messages, and writes among them get no reply until a flush asks
// for one. Large ones go as ordinary messages, straight between the buffers. So do long accumulates
// to another node, in pieces; they then hold up the next accumulate, which must not overtake them.
// An origin that is too far ahead of its target waits, so memory is bounded on both sides.
// On a network with RDMA, puts and gets need no message; see direct_access.h.
//
// Any thread of the rank may call anything; each function takes the endpoint's lock.
#pragma once

#include "comm/comm.h"
#include "rma/direct_access.h"
#include "rma/element_cursor.h"
#include "rma/protocol.h"
#include "rma/targets.h"
#include "rma/update.h"

#include <list>

namespace weft::rma {

// Stands for everything that a queue had to wait for when it was handed out. 0 is nothing.
using SequenceNumber = std::uint64_t;

// An origin's buffer as contiguous bytes, which are a copy if the buffer has gaps.
struct StagingBuffer {
  struct Copy {
    Bytes bytes;
    Buffer unpack_to; // of a result
    std::size_t size;
    DatatypeHold hold;
  };

  static StagingBuffer source(const Buffer &buffer);
  // Room for the first `size` bytes of the buffer.
  static StagingBuffer result(const Buffer &buffer, std::size_t size);
  void deliver() const {
    if (copy != nullptr)
      copy->unpack_to.unpack(copy->bytes.get(), copy->size);
  }

  std::byte *data = nullptr;
  std::shared_ptr<Copy> copy;
};

class OperationQueue : public std::enable_shared_from_this<OperationQueue> {
public:
  // `contact` is any target in the process.
  OperationQueue(Endpoint &endpoint, const Exposure &own, const Target &contact);
  // Before the first operation of a thread's endpoint on this node: finds it a service of its own.
  void ask_for_service();

  // Each returns the number after which the origin's buffers are the user's again.
  SequenceNumber put(const Target &target, ElementCursor &blocks, const StagingBuffer &source);
  SequenceNumber get(const Target &target, ElementCursor &blocks, const StagingBuffer &result);
  // As AtomicSection::apply, with `size` bytes of operands; `result` may be absent.
  SequenceNumber accumulate(const Target &target, ElementCursor &blocks, const Update &update,
                            const StagingBuffer &source, std::size_t size,
                            const StagingBuffer &result);
  void compare_and_swap(const Target &target, Block block, const std::byte *operands, void *result);

  // The common case of put(): one block of at most eager_limit bytes.
  void put_small(const Target &target, Block block, const std::byte *data);

  // For an opcode without data. `reply` completes with the answer.
  void request(const Target &target, Opcode opcode, Request &reply,
               const Buffer &into = Buffer::of_bytes(nullptr, 0));
  // Large blocks still move after their messages have been handled, and RDMA has no such order.
  void wait_for_large_blocks();
  // These three take effect once the other operations so far are complete at the target.
  void unlock(const Target &target);
  // Waits for the target's answer. True if nobody wanted the lock, so that it is still held.
  bool unlock_if_wanted(const Target &target);
  // The target gets an empty message.
  void notify(const Target &target, const Envelope &message);

  // False if all operations are known to be complete. The acquire pairs with retire_completed().
  bool is_busy() const { return is_busy_.load(std::memory_order_acquire); }
  // The operations so far will then be complete at their targets after last_reply().
  void ask_for_flush();
  // The number after which no reply is still to come.
  SequenceNumber last_reply();
  // The number after which the operations so far are complete at the origin.
  SequenceNumber local_completion();

  bool is_done(SequenceNumber sequence);
  void wait_for(SequenceNumber sequence);
  // The first range error since the last call, if there was one.
  std::optional<RangeError> take_range_error();

  // Constant once other threads can find the queue.
  Endpoint &owner;
  OperationQueue *older = nullptr;            // on this window
  OperationQueue *older_to_process = nullptr; // of another endpoint
  OperationQueue *first_to_process = this;

private:
  // A reply that is still to come.
  struct Pending {
    explicit Pending(Endpoint &endpoint) : reply(endpoint), data(endpoint) {}

    Request reply;
    Request data;                      // of a LargePut, or of RDMA
    std::vector<std::byte> small_copy; // of a put by RDMA
    StagingBuffer buffer;
    bool delivers = false; // the last for its buffer
    std::size_t cost = 0;
    Acknowledgement acknowledgement{};
    bool *is_lock_kept = nullptr;
  };

  class Batch;

  void send(const MessageHeader &header, Block block, std::span<const std::byte> data);
  void send(std::span<const std::byte> head, std::span<const std::byte> data);
  void send_large(const Target &target, MessageHeader header, Block block,
                  const StagingBuffer &source, const std::byte *data);
  void send_command(const Target &target, Opcode opcode, std::span<const std::byte> data = {});
  void start_reply(const Target &target, Request &reply, const Buffer &into);
  bool is_direct(const Target &target) { return reached_ != nullptr && reach(target); }
  bool reach(const Target &target);
  void start_direct(Pending &pending, net::Direction direction, const Target &target, Block block,
                    std::byte *local);
  void move_directly(net::Direction direction, const Target &target, ElementCursor &blocks,
                     const StagingBuffer &local);
  Pending &add_pending(std::size_t cost);
  // For the next message that is sent.
  Pending &expect_reply(const Target &target, void *into, std::size_t size, std::size_t cost);
  Pending &request_acknowledgement(const Target &target, Opcode opcode);
  SequenceNumber deliver_later(const StagingBuffer &result);
  void retire_completed();
  void throttle();
  void wait_for_large_accumulates();

  const Target contact_;
  const Context reply_context_;
  Address service_;
  const bool dynamic_;
  std::unique_ptr<ReachedTargets> reached_; // null without RDMA

  alignas(2 * cache_line) std::atomic<bool> is_busy_ = false;
  alignas(2 * cache_line) Envelope envelope_; // of the next message
  std::list<Pending> pending_;
  std::list<Pending> spare_;
  SequenceNumber issued_ = 0;
  SequenceNumber retired_ = 0;
  SequenceNumber last_with_buffer_ = 0;
  SequenceNumber last_large_ = 0;
  std::atomic<SequenceNumber> last_large_accumulate_ = 0; // also read without the lock
  std::size_t pending_cost_ = 0;
  std::size_t unacknowledged_cost_ = 0; // of the messages since the last that gets a reply
  bool may_have_range_error_ = false;
  std::optional<RangeError> range_error_;
};

} // namespace weft::rma
