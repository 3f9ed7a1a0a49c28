#include "p2p/buffered.h"

#include "p2p/flow_sections.h"
#include "p2p/operation.h"
#include "p2p/wait.h"

#include <set>

namespace weft {

struct AttachedBuffer::Ledger {
  std::mutex mutex;
  std::atomic<MPI_Count> used = 0;
  std::uint64_t next_number = 0;
  std::set<std::uint64_t> in_flight;
};

namespace {

using Ledger = AttachedBuffer::Ledger;

class BufferedSend final : public DetachedSend {
public:
  BufferedSend(Endpoint &owner, std::shared_ptr<Ledger> ledger, const Buffer &buffer)
      : DetachedSend(owner), ledger_(std::move(ledger)), size_(buffer.bytes()),
        copy_(allocate_bytes(size_)) {
    buffer.pack(copy_.get());
    const std::lock_guard guard(ledger_->mutex);
    number_ = *ledger_->in_flight.insert(ledger_->in_flight.end(), ledger_->next_number++);
    ledger_->used += room_for(size_);
  }
  ~BufferedSend() override {
    const std::lock_guard guard(ledger_->mutex);
    ledger_->in_flight.erase(number_);
    ledger_->used -= room_for(size_);
  }

  static MPI_Count room_for(std::size_t size) {
    return static_cast<MPI_Count>(size) + MPI_BSEND_OVERHEAD;
  }
  Buffer copy() const { return Buffer::of_bytes(copy_.get(), size_); }

private:
  std::shared_ptr<Ledger> ledger_;
  std::uint64_t number_;
  std::size_t size_;
  Bytes copy_;
};

class Flush : public Operation {
public:
  explicit Flush(std::shared_ptr<Ledger> ledger)
      : ledger_(std::move(ledger)), end_(ledger_ != nullptr ? ledger_->next_number : 0) {}

  bool advance() override {
    if (end_ == 0)
      return true;
    const std::lock_guard guard(ledger_->mutex);
    return ledger_->in_flight.empty() || *ledger_->in_flight.begin() >= end_;
  }
  std::string describe() const override { return "buffered sends that have not been received"; }
  bool may_be_abandoned() const override { return true; }

private:
  std::shared_ptr<Ledger> ledger_;
  std::uint64_t end_;
};

} // namespace

void AttachedBuffer::attach(Endpoint &owner, Memory memory) {
  const ObjectSection section(owner.lock);
  if (attached_)
    fail(MPI_ERR_BUFFER, "a buffer is attached already; detach it first");
  if (memory.address == MPI_BUFFER_AUTOMATIC)
    memory.size = 0;
  if (memory.size < 0)
    fail(MPI_ERR_ARG, "size %lld is negative", memory.size);
  if (memory.address == nullptr && memory.size != 0)
    fail(MPI_ERR_BUFFER, "the buffer is a null pointer, but its size is %lld", memory.size);
  if (memory.size != 0)
    host::require_host_memory(memory.address);
  ledger_ = std::make_shared<Ledger>();
  memory_ = memory;
  attached_ = true;
}

AttachedBuffer::Memory AttachedBuffer::detach(Endpoint &owner) {
  flush(owner);
  const ObjectSection section(owner.lock);
  attached_ = false;
  return std::exchange(memory_, {});
}

void AttachedBuffer::send(Endpoint &owner, const Route &route, const Buffer &buffer) {
  const ObjectSection section(owner.lock);
  if (!attached_)
    fail(MPI_ERR_BUFFER, "this rank has no buffer; each rank calls MPI_Buffer_attach for itself, "
                         "inside the region");
  const MPI_Count needed = BufferedSend::room_for(buffer.bytes());
  const auto has_room = [&] {
    return memory_.address == MPI_BUFFER_AUTOMATIC || ledger_->used + needed <= memory_.size;
  };
  // Earlier messages may have been received since the last progress.
  while (!has_room())
    if (!progress(owner) && !has_room())
      fail(MPI_ERR_BUFFER,
           "the message needs %lld bytes with MPI_BSEND_OVERHEAD, but only %lld of the attached "
           "%lld are free",
           needed, memory_.size - ledger_->used, memory_.size);
  auto send = std::make_unique<BufferedSend>(owner, ledger_, buffer);
  const Buffer copy = send->copy();
  send_in_order(owner, route,
                [&](const Route &next) { send_detached(std::move(send), next, copy); });
}

std::unique_ptr<Operation> AttachedBuffer::make_flush(Endpoint &owner) {
  const ObjectSection section(owner.lock);
  return std::make_unique<Flush>(ledger_);
}

void AttachedBuffer::flush(Endpoint &owner) { run(owner, *make_flush(owner)); }

} // namespace weft
