#include "rma/link.h"

#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/service.h"
#include "p2p/wait.h"

namespace weft::rma {
namespace {

// Costs are the bytes that an operation ties up, here or at its target, until it is answered.
constexpr std::size_t order_cost = 64;
constexpr std::size_t answer_cost = 1024;
constexpr std::size_t confirmation_interval = std::size_t{256} << 10;
constexpr std::size_t cost_limit = std::size_t{1} << 20;

constexpr std::size_t spare_limit = 64;
constexpr int tag_mask = 0x3fffffff;

template <class T> std::span<const std::byte> bytes_of(const T &value) {
  return std::as_bytes(std::span(&value, 1));
}

} // namespace

Packed Packed::source(const Buffer &buffer) {
  if (buffer.is_contiguous())
    return {buffer.data(), nullptr};
  auto copy = std::make_shared<Copy>();
  copy->bytes = allocate_bytes(buffer.bytes());
  buffer.pack(copy->bytes.get());
  return {copy->bytes.get(), copy};
}

Packed Packed::result(const Buffer &buffer, std::size_t size) {
  if (buffer.is_contiguous())
    return {buffer.data(), nullptr};
  auto copy =
      std::make_shared<Copy>(Copy{allocate_bytes(size), buffer, size, DatatypeHold(*buffer.type)});
  return {copy->bytes.get(), copy};
}

// The head of one order: as many of the next blocks as fit, with their data.
class Link::Batch {
public:
  // Without `element`, stops before a large block.
  Batch(Order order, ElementCursor &cursor, const Datatype *element = nullptr) {
    const std::size_t unit = element != nullptr ? element->size : 1;
    std::size_t room = order_capacity;
    while (!cursor.done() && room >= sizeof(Block) + unit &&
           (element != nullptr || cursor.upcoming() <= eager_limit)) {
      room -= sizeof(Block);
      const Block block = cursor.next(cursor.upcoming() <= room ? room : room - room % unit);
      std::memcpy(&head_[sizeof order + order.blocks++ * sizeof block], &block, sizeof block);
      room -= block.size;
      data_size += block.size;
    }
    std::memcpy(head_.data(), &order, sizeof order);
    head = {head_.data(), sizeof order + order.blocks * sizeof(Block)};
  }

  std::span<const std::byte> head;
  std::size_t data_size = 0;

private:
  std::array<std::byte, sizeof(Order) + order_capacity> head_;
};

Link::Link(const Comm &comm, const Target &contact, bool dynamic, Link *older_link)
    : owner(comm.owner), older(older_link), contact_(contact),
      service_(service_address(comm.peers[contact.rank].process)), dynamic_(dynamic),
      envelope_(comm.route(contact.rank, 0, Lane::OneSided).envelope) {}

void Link::put_small(const Target &target, Block block, const std::byte *data) {
  hold_back();
  const ObjectSection section(owner.lock);
  send({.target = target.exposure, .blocks = 1, .command = Command::Put}, block,
       {data, block.size});
}

Ticket Link::put(const Target &target, ElementCursor &blocks, const Packed &source) {
  Ticket ticket = 0;
  for (const std::byte *data = source.data; !blocks.done();) {
    hold_back();
    const ObjectSection section(owner.lock);
    if (blocks.upcoming() <= eager_limit) {
      const Batch batch({.target = target.exposure, .command = Command::Put}, blocks);
      send(batch.head, {data, batch.data_size});
      data += batch.data_size;
      continue;
    }
    const Block block = blocks.next();
    Pending &pending = expect_answer(target, nullptr, 0, source.copy != nullptr ? block.size : 0);
    pending.buffer = source;
    const Route route{service_, envelope_};
    send({.target = target.exposure, .blocks = 1, .command = Command::LargePut}, block, {});
    start_send(pending.data, route, Buffer::of_bytes(data, block.size));
    ticket = last_with_buffer_ = last_large_ = issued_;
    data += block.size;
  }
  return ticket;
}

Ticket Link::get(const Target &target, ElementCursor &blocks, const Packed &result) {
  for (std::byte *data = result.data; !blocks.done();) {
    hold_back();
    const ObjectSection section(owner.lock);
    if (blocks.upcoming() <= eager_limit) {
      const Batch batch({.target = target.exposure, .command = Command::Get}, blocks);
      expect_answer(target, data, batch.data_size, batch.data_size).buffer = result;
      send(batch.head, {});
      data += batch.data_size;
      continue;
    }
    const Block block = blocks.next();
    expect_answer(target, data, block.size, result.copy != nullptr ? block.size : 0).buffer =
        result;
    last_large_ = issued_;
    send({.target = target.exposure, .blocks = 1, .command = Command::Get}, block, {});
    data += block.size;
  }
  return deliver_later(result);
}

Ticket Link::accumulate(const Target &target, ElementCursor &blocks, const Update &update,
                        std::span<const std::byte> operands, const Packed &result) {
  const bool fetches = result.data != nullptr;
  const Order order{.target = target.exposure,
                    .element = update.element.handle,
                    .command = fetches ? Command::FetchAccumulate : Command::Accumulate,
                    .op = static_cast<std::uint8_t>(update.op - MPI_MAX)};
  for (std::size_t done = 0; !blocks.done();) {
    hold_back();
    const Batch batch(order, blocks, &update.element);
    const ObjectSection section(owner.lock);
    if (fetches)
      expect_answer(target, result.data + done, batch.data_size, batch.data_size).buffer = result;
    const std::size_t updated = std::min(batch.data_size, operands.size());
    send(batch.head, operands.first(updated));
    operands = operands.subspan(updated);
    done += batch.data_size;
  }
  return fetches ? deliver_later(result) : 0;
}

void Link::compare_and_swap(const Target &target, Block block, const std::byte *operands,
                            void *result) {
  hold_back();
  const ObjectSection section(owner.lock);
  expect_answer(target, result, block.size, 0);
  last_with_buffer_ = issued_;
  send({.target = target.exposure, .blocks = 1, .command = Command::CompareAndSwap}, block,
       {operands, 2 * block.size});
}

// The answer stays out of `pending_`, where it would hold up the flushes of other tasks.
void Link::request_lock(const Target &target, Command command, Request &answer,
                        std::byte *refusal) {
  const ObjectSection section(owner.lock);
  envelope_.tag = (envelope_.tag + 1) & tag_mask;
  start_receive(answer, {envelope_.context, target.rank, envelope_.tag},
                Buffer::of_bytes(refusal, refusal != nullptr ? 1 : 0));
  send_to_service(owner, service_.process, envelope_,
                  bytes_of(Order{.target = target.exposure, .command = command}));
}

void Link::unlock(const Target &target) {
  // Large blocks are still moving after their orders have been carried out.
  wait_until(owner, [&] {
    const ObjectSection section(owner.lock);
    return is_done(last_large_);
  });
  const ObjectSection section(owner.lock);
  ask_for_confirmation(target, Command::Unlock);
}

Ticket Link::confirm() {
  const ObjectSection section(owner.lock);
  if (unanswered_cost_ != 0 || may_have_missed_)
    ask_for_confirmation(contact_, Command::Confirm);
  return issued_;
}

Ticket Link::local_completion() {
  const ObjectSection section(owner.lock);
  return last_with_buffer_;
}

bool Link::is_done(Ticket ticket) {
  const ObjectSection section(owner.lock);
  retire_answered();
  return retired_ >= ticket;
}

void Link::wait_for(Ticket ticket) {
  wait_until(owner, [&] { return is_done(ticket); });
}

std::optional<Miss> Link::take_miss() {
  if (!dynamic_)
    return std::nullopt;
  const ObjectSection section(owner.lock);
  return std::exchange(miss_, std::nullopt);
}

void Link::send(const Order &order, Block block, std::span<const std::byte> data) {
  const struct {
    Order order;
    Block block;
  } head{order, block};
  send(bytes_of(head), data);
}

void Link::send(std::span<const std::byte> head, std::span<const std::byte> data) {
  send_to_service(owner, service_.process, envelope_, head, data);
  may_have_missed_ = dynamic_;
  const Command command = load_as<Order>(head.data()).command;
  if (command != Command::Put && command != Command::Accumulate)
    return;
  unanswered_cost_ += order_cost + head.size() + data.size();
  if (unanswered_cost_ >= confirmation_interval) [[unlikely]]
    ask_for_confirmation(contact_, Command::Confirm);
}

Link::Pending &Link::add_pending(std::size_t cost) {
  if (spare_.empty())
    pending_.emplace_back(owner);
  else
    pending_.splice(pending_.end(), spare_, spare_.begin());
  ++issued_;
  pending_cost_ += cost;
  pending_.back().cost = cost;
  return pending_.back();
}

Link::Pending &Link::expect_answer(const Target &target, void *into, std::size_t size,
                                   std::size_t cost) {
  Pending &pending = add_pending(cost + answer_cost + unanswered_cost_);
  unanswered_cost_ = 0;
  envelope_.tag = (envelope_.tag + 1) & tag_mask;
  start_receive(pending.answer, {envelope_.context, target.rank, envelope_.tag},
                into != nullptr ? Buffer::of_bytes(into, size)
                                : Buffer::of_bytes(&pending.miss, sizeof pending.miss));
  return pending;
}

void Link::ask_for_confirmation(const Target &target, Command command) {
  expect_answer(target, nullptr, 0, 0);
  may_have_missed_ = false;
  send_to_service(owner, service_.process, envelope_,
                  bytes_of(Order{.target = target.exposure, .command = command}));
}

Ticket Link::deliver_later(const Packed &result) {
  const ObjectSection section(owner.lock);
  if (result.copy != nullptr) {
    Pending &pending = add_pending(0);
    pending.buffer = result;
    pending.delivers = true;
  }
  return last_with_buffer_ = issued_;
}

void Link::retire_answered() {
  while (!pending_.empty() && pending_.front().answer.is_complete() &&
         pending_.front().data.is_complete()) {
    Pending &oldest = pending_.front();
    if (std::exchange(oldest.delivers, false))
      oldest.buffer.deliver();
    if (oldest.miss.block.size != 0 && !miss_)
      miss_ = oldest.miss;
    oldest.miss = {};
    oldest.buffer = {};
    pending_cost_ -= oldest.cost;
    ++retired_;
    if (spare_.size() < spare_limit)
      spare_.splice(spare_.begin(), pending_, pending_.begin());
    else
      pending_.pop_front();
  }
}

void Link::hold_back() {
  wait_until(owner, [&] {
    const ObjectSection section(owner.lock);
    if (pending_cost_ > cost_limit) [[unlikely]]
      retire_answered();
    return pending_cost_ <= cost_limit;
  });
}

} // namespace weft::rma
