#include "rma/operation_queue.h"

#include "net/network.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/service.h"
#include "p2p/wait.h"
#include "rma/exposure.h"

namespace weft::rma {
namespace {

// Costs are the bytes that an operation ties up, here or at its target, until its reply comes.
constexpr std::size_t message_cost = 64;
constexpr std::size_t reply_cost = 1024;
constexpr std::size_t acknowledgement_interval = std::size_t{256} << 10;
constexpr std::size_t cost_limit = std::size_t{1} << 20;

// Beyond this, its many frames cost more than the round trip that a large one makes the next wait.
constexpr std::size_t longest_small_accumulate = 3 * eager_limit;

constexpr std::size_t spare_limit = 64;
constexpr int tag_mask = 0x3fffffff;

template <class T> std::span<const std::byte> bytes_of(const T &value) {
  return std::as_bytes(std::span(&value, 1));
}

} // namespace

StagingBuffer StagingBuffer::source(const Buffer &buffer) {
  if (buffer.is_contiguous())
    return {buffer.data(), nullptr};
  auto copy = std::make_shared<Copy>();
  copy->bytes = allocate_bytes(buffer.bytes());
  buffer.pack(copy->bytes.get());
  return {copy->bytes.get(), copy};
}

StagingBuffer StagingBuffer::result(const Buffer &buffer, std::size_t size) {
  if (buffer.is_contiguous())
    return {buffer.data(), nullptr};
  auto copy =
      std::make_shared<Copy>(Copy{allocate_bytes(size), buffer, size, DatatypeHold(*buffer.type)});
  return {copy->bytes.get(), copy};
}

// The head of one message: as many of the next blocks as fit, with their data.
class OperationQueue::Batch {
public:
  // Without `element`, stops before a large block.
  Batch(MessageHeader header, ElementCursor &cursor, const Datatype *element = nullptr) {
    const std::size_t unit = element != nullptr ? element->size : 1;
    std::size_t room = message_capacity;
    while (!cursor.done() && room >= sizeof(Block) + unit &&
           (element != nullptr || cursor.upcoming() <= eager_limit)) {
      room -= sizeof(Block);
      const Block block = cursor.next(cursor.upcoming() <= room ? room : room - room % unit);
      std::memcpy(&head_[sizeof header + header.blocks++ * sizeof block], &block, sizeof block);
      room -= block.size;
      data_size += block.size;
    }
    std::memcpy(head_.data(), &header, sizeof header);
    head = {head_.data(), sizeof header + header.blocks * sizeof(Block)};
  }

  std::span<const std::byte> head;
  std::size_t data_size = 0;

private:
  std::array<std::byte, sizeof(MessageHeader) + message_capacity> head_;
};

OperationQueue::OperationQueue(Endpoint &endpoint, const Exposure &own, const Target &contact)
    : owner(endpoint), contact_(contact), reply_context_(own.reply_context),
      service_(service_address_for(owner, contact.process)), dynamic_(own.dynamic),
      envelope_{owner.address.identity(), own.rank, 0} {
  if (!dynamic_ && !contact.is_on_node() && network_has_rdma())
    reached_ = std::make_unique<ReachedTargets>(*owner.channel.load(), contact.process);
}

void OperationQueue::ask_for_service() {
  Request reply(owner);
  std::uint32_t mailbox = 0;
  request(contact_, Opcode::ChooseService, reply, Buffer::of_bytes(&mailbox, sizeof mailbox));
  wait(reply);
  service_.mailbox = mailbox;
}

// The first access to a target asks for the key to its memory.
bool OperationQueue::reach(const Target &target) {
  net::MemoryKey key;
  Request reply(owner);
  {
    const ObjectSection section(owner.lock);
    if (reached_->has_asked(target.rank)) [[likely]]
      return reached_->reaches(target.rank);
    request(target, Opcode::Expose, reply, Buffer::of_bytes(&key, sizeof key));
  }
  wait(reply);
  const ObjectSection section(owner.lock);
  reached_->add(target.rank, reply.size != 0 ? &key : nullptr);
  return reached_->reaches(target.rank);
}

void OperationQueue::start_direct(Pending &pending, net::Direction direction, const Target &target,
                                  Block block, std::byte *local) {
  Request &transfer = pending.data;
  transfer.data = local;
  transfer.size = block.size;
  transfer.on_done = [](Transfer &done, bool) { static_cast<Request &>(done).complete(); };
  transfer.done.store(false, std::memory_order_relaxed);
  last_large_ = issued_;
  count_packet_on_vci(owner.channel.load(std::memory_order_relaxed)->index());
  reached_->start(direction, target.rank, reinterpret_cast<std::uintptr_t>(block.address),
                  transfer);
}

void OperationQueue::move_directly(net::Direction direction, const Target &target,
                                   ElementCursor &blocks, const StagingBuffer &local) {
  for (std::byte *data = local.data; !blocks.done();) {
    throttle();
    const ObjectSection section(owner.lock);
    const Block block = blocks.next();
    Pending &pending = add_pending(reply_cost + (local.copy != nullptr ? block.size : 0));
    pending.buffer = local;
    start_direct(pending, direction, target, block, data);
    data += block.size;
  }
}

void OperationQueue::put_small(const Target &target, Block block, const std::byte *data) {
  const bool goes_directly = is_direct(target);
  throttle();
  const ObjectSection section(owner.lock);
  if (goes_directly) {
    Pending &pending = add_pending(reply_cost + block.size);
    pending.small_copy.assign(data, data + block.size);
    return start_direct(pending, net::Direction::Put, target, block, pending.small_copy.data());
  }
  send({.target = target.exposure, .blocks = 1, .opcode = Opcode::Put}, block, {data, block.size});
}

SequenceNumber OperationQueue::put(const Target &target, ElementCursor &blocks,
                                   const StagingBuffer &source) {
  if (is_direct(target)) {
    move_directly(net::Direction::Put, target, blocks, source);
    const ObjectSection section(owner.lock);
    return last_with_buffer_ = issued_;
  }
  SequenceNumber sequence = 0;
  for (const std::byte *data = source.data; !blocks.done();) {
    throttle();
    const ObjectSection section(owner.lock);
    if (blocks.upcoming() <= eager_limit) {
      const Batch batch({.target = target.exposure, .opcode = Opcode::Put}, blocks);
      send(batch.head, {data, batch.data_size});
      data += batch.data_size;
      continue;
    }
    const Block block = blocks.next();
    send_large(target, {.target = target.exposure, .opcode = Opcode::LargePut}, block, source,
               data);
    sequence = issued_;
    data += block.size;
  }
  return sequence;
}

SequenceNumber OperationQueue::get(const Target &target, ElementCursor &blocks,
                                   const StagingBuffer &result) {
  if (is_direct(target)) {
    move_directly(net::Direction::Get, target, blocks, result);
    return deliver_later(result);
  }
  for (std::byte *data = result.data; !blocks.done();) {
    throttle();
    const ObjectSection section(owner.lock);
    if (blocks.upcoming() <= eager_limit) {
      const Batch batch({.target = target.exposure, .opcode = Opcode::Get}, blocks);
      expect_reply(target, data, batch.data_size, batch.data_size).buffer = result;
      send(batch.head, {});
      data += batch.data_size;
      continue;
    }
    const Block block = blocks.next();
    expect_reply(target, data, block.size, result.copy != nullptr ? block.size : 0).buffer = result;
    last_large_ = issued_;
    send({.target = target.exposure, .blocks = 1, .opcode = Opcode::Get}, block, {});
    data += block.size;
  }
  return deliver_later(result);
}

SequenceNumber OperationQueue::accumulate(const Target &target, ElementCursor &blocks,
                                          const Update &update, const StagingBuffer &source,
                                          std::size_t size, const StagingBuffer &result) {
  const bool fetches = result.data != nullptr;
  const MessageHeader header{.target = target.exposure,
                             .element = update.element.handle,
                             .opcode = fetches ? Opcode::FetchAccumulate : Opcode::Accumulate,
                             .op = static_cast<std::uint8_t>(update.op - MPI_MAX)};
  const bool may_be_large = !fetches && !target.is_on_node() && update.element.dense;
  SequenceNumber sequence = 0;
  std::span<const std::byte> operands(source.data, size);
  wait_for_large_accumulates();
  for (std::size_t done = 0; !blocks.done();) {
    throttle();
    if (may_be_large && blocks.upcoming() > longest_small_accumulate) {
      const Block block =
          blocks.next(large_accumulate_limit - large_accumulate_limit % update.element.size);
      MessageHeader large = header;
      large.opcode = Opcode::LargeAccumulate;
      const ObjectSection section(owner.lock);
      send_large(target, large, block, source, operands.data());
      last_large_accumulate_ = sequence = issued_;
      operands = operands.subspan(block.size);
      continue;
    }
    const Batch batch(header, blocks, &update.element);
    const ObjectSection section(owner.lock);
    if (fetches)
      expect_reply(target, result.data + done, batch.data_size, batch.data_size).buffer = result;
    const std::size_t updated = std::min(batch.data_size, operands.size());
    send(batch.head, operands.first(updated));
    operands = operands.subspan(updated);
    done += batch.data_size;
  }
  return fetches ? deliver_later(result) : sequence;
}

void OperationQueue::compare_and_swap(const Target &target, Block block, const std::byte *operands,
                                      void *result) {
  wait_for_large_accumulates();
  throttle();
  const ObjectSection section(owner.lock);
  expect_reply(target, result, block.size, 0);
  last_with_buffer_ = issued_;
  send({.target = target.exposure, .blocks = 1, .opcode = Opcode::CompareAndSwap}, block,
       {operands, 2 * block.size});
}

// The reply stays out of `pending_`, where it would hold up the flushes of other tasks.
void OperationQueue::request(const Target &target, Opcode opcode, Request &reply,
                             const Buffer &into) {
  const ObjectSection section(owner.lock);
  start_reply(target, reply, into);
  send_command(target, opcode);
}

void OperationQueue::wait_for_large_blocks() {
  wait_until(owner, [&] {
    const ObjectSection section(owner.lock);
    return is_done(last_large_);
  });
}

void OperationQueue::unlock(const Target &target) {
  const ObjectSection section(owner.lock);
  request_acknowledgement(target, Opcode::Unlock);
}

bool OperationQueue::unlock_if_wanted(const Target &target) {
  bool is_kept = false;
  {
    const ObjectSection section(owner.lock);
    request_acknowledgement(target, Opcode::UnlockIfWanted).is_lock_kept = &is_kept;
  }
  wait_for(last_reply());
  return is_kept;
}

void OperationQueue::notify(const Target &target, const Envelope &message) {
  const ObjectSection section(owner.lock);
  send_command(target, Opcode::Notify, bytes_of(message));
}

SequenceNumber OperationQueue::last_reply() {
  const ObjectSection section(owner.lock);
  return issued_;
}

void OperationQueue::ask_for_flush() {
  const ObjectSection section(owner.lock);
  if (unacknowledged_cost_ != 0 || may_have_range_error_)
    request_acknowledgement(contact_, Opcode::Flush);
}

SequenceNumber OperationQueue::local_completion() {
  const ObjectSection section(owner.lock);
  return last_with_buffer_;
}

bool OperationQueue::is_done(SequenceNumber sequence) {
  const ObjectSection section(owner.lock);
  retire_completed();
  return retired_ >= sequence;
}

void OperationQueue::wait_for(SequenceNumber sequence) {
  wait_until(owner, [&] { return is_done(sequence); });
}

std::optional<RangeError> OperationQueue::take_range_error() {
  if (!dynamic_)
    return std::nullopt;
  const ObjectSection section(owner.lock);
  return std::exchange(range_error_, std::nullopt);
}

void OperationQueue::send(const MessageHeader &header, Block block,
                          std::span<const std::byte> data) {
  const struct {
    MessageHeader header;
    Block block;
  } head{header, block};
  send(bytes_of(head), data);
}

void OperationQueue::send(std::span<const std::byte> head, std::span<const std::byte> data) {
  send_to_service(owner, service_, envelope_, head, data);
  is_busy_.store(true, std::memory_order_relaxed);
  may_have_range_error_ = dynamic_;
  const Opcode opcode = load_as<MessageHeader>(head.data()).opcode;
  if (opcode != Opcode::Put && opcode != Opcode::Accumulate)
    return;
  unacknowledged_cost_ += message_cost + head.size() + data.size();
  if (unacknowledged_cost_ >= acknowledgement_interval) [[unlikely]]
    request_acknowledgement(contact_, Opcode::Flush);
}

void OperationQueue::send_large(const Target &target, MessageHeader header, Block block,
                                const StagingBuffer &source, const std::byte *data) {
  const bool is_copied = source.copy != nullptr || header.opcode == Opcode::LargeAccumulate;
  Pending &pending = expect_reply(target, nullptr, 0, is_copied ? block.size : 0);
  pending.buffer = source;
  const Route route{service_, envelope_};
  header.blocks = 1;
  send(header, block, {});
  start_send(pending.data, route, Buffer::of_bytes(data, block.size));
  last_with_buffer_ = last_large_ = issued_;
}

void OperationQueue::send_command(const Target &target, Opcode opcode,
                                  std::span<const std::byte> data) {
  send_to_service(owner, service_, envelope_,
                  bytes_of(MessageHeader{.target = target.exposure, .opcode = opcode}), data);
}

// For the next message that is sent.
void OperationQueue::start_reply(const Target &target, Request &reply, const Buffer &into) {
  envelope_.tag = (envelope_.tag + 1) & tag_mask;
  start_receive(reply, {reply_context_, target.rank, envelope_.tag}, into);
}

OperationQueue::Pending &OperationQueue::add_pending(std::size_t cost) {
  is_busy_.store(true, std::memory_order_relaxed);
  if (spare_.empty())
    pending_.emplace_back(owner);
  else
    pending_.splice(pending_.end(), spare_, spare_.begin());
  ++issued_;
  pending_cost_ += cost;
  pending_.back().cost = cost;
  return pending_.back();
}

OperationQueue::Pending &OperationQueue::expect_reply(const Target &target, void *into,
                                                      std::size_t size, std::size_t cost) {
  Pending &pending = add_pending(cost + reply_cost + unacknowledged_cost_);
  unacknowledged_cost_ = 0;
  start_reply(target, pending.reply,
              into != nullptr
                  ? Buffer::of_bytes(into, size)
                  : Buffer::of_bytes(&pending.acknowledgement, sizeof(Acknowledgement)));
  return pending;
}

OperationQueue::Pending &OperationQueue::request_acknowledgement(const Target &target,
                                                                 Opcode opcode) {
  Pending &pending = expect_reply(target, nullptr, 0, 0);
  may_have_range_error_ = false;
  send_command(target, opcode);
  return pending;
}

SequenceNumber OperationQueue::deliver_later(const StagingBuffer &result) {
  const ObjectSection section(owner.lock);
  if (result.copy != nullptr) {
    Pending &pending = add_pending(0);
    pending.buffer = result;
    pending.delivers = true;
  }
  return last_with_buffer_ = issued_;
}

void OperationQueue::retire_completed() {
  while (!pending_.empty() && pending_.front().reply.is_complete() &&
         pending_.front().data.is_complete()) {
    Pending &oldest = pending_.front();
    if (std::exchange(oldest.delivers, false))
      oldest.buffer.deliver();
    const Acknowledgement acknowledgement = std::exchange(oldest.acknowledgement, {});
    if (acknowledgement.range_error.block.size != 0 && !range_error_)
      range_error_ = acknowledgement.range_error;
    if (bool *const is_lock_kept = std::exchange(oldest.is_lock_kept, nullptr))
      *is_lock_kept = acknowledgement.is_lock_kept;
    oldest.buffer = {};
    pending_cost_ -= oldest.cost;
    ++retired_;
    if (spare_.size() < spare_limit)
      spare_.splice(spare_.begin(), pending_, pending_.begin());
    else
      pending_.pop_front();
    if (pending_.empty() && unacknowledged_cost_ == 0 && !may_have_range_error_)
      is_busy_.store(false, std::memory_order_release);
  }
}

void OperationQueue::wait_for_large_accumulates() {
  if (const SequenceNumber last = last_large_accumulate_; last != 0) [[unlikely]]
    wait_for(last);
}

void OperationQueue::throttle() {
  wait_until(owner, [&] {
    const ObjectSection section(owner.lock);
    if (pending_cost_ > cost_limit) [[unlikely]]
      retire_completed();
    return pending_cost_ <= cost_limit;
  });
}

} // namespace weft::rma
