#include "rma/server.h"

#include "net/causality.h"
#include "p2p/receive.h"
#include "p2p/service.h"
#include "rma/errand.h"
#include "rma/exposure.h"
#include "rma/protocol.h"

#include <map>

namespace weft::rma {
namespace {

// Guarded by the service endpoint's lock. Never destroyed, since the progress thread may outlive
// main.
struct ServerState {
  std::unique_ptr<Errand> spare;
  std::map<std::pair<Context, int>, Miss> misses; // by window and origin
};

ServerState &state() {
  static auto *const only = new ServerState;
  return *only;
}

Endpoint &service() { return *service_endpoint.load(std::memory_order_relaxed); }

// The errand for the next answer. Most are sent at once, and leave it for the one after.
Errand &next_errand() {
  std::unique_ptr<Errand> &spare = state().spare;
  if (spare == nullptr) {
    spare = std::make_unique<Errand>(service());
    spare->storage = allocate_bytes(eager_limit);
  }
  return *spare;
}

class LargePut : public Operation {
public:
  LargePut(const Envelope &data, const Route &reply, Block block)
      : data_(data), reply_(reply), block_(block), request_(service()) {}

  void start() override {
    start_receive(request_, data_, Buffer::of_bytes(block_.address, block_.size));
  }
  bool advance() override {
    if (!answered_ && request_.is_complete()) {
      answered_ = true;
      start_send(request_, reply_, Buffer::of_bytes(nullptr, 0));
    }
    return answered_ && request_.is_complete();
  }
  std::string describe() const override { return "the target's side of MPI_Put"; }

private:
  Envelope data_;
  Route reply_;
  Block block_;
  Request request_;
  bool answered_ = false;
};

// One order while it is carried out. Its answer comes last: the window may be freed after that.
class Job {
public:
  Job(const Envelope &envelope, std::span<const std::byte> payload)
      : envelope_(envelope), order_(load_as<Order>(payload.data())), target_(*order_.target),
        blocks_(payload.data() + sizeof(Order)),
        data_(payload.subspan(sizeof(Order) + order_.blocks * sizeof(Block))) {}

  void run() {
    if (target_.dynamic && !has_attached_blocks()) [[unlikely]]
      return refuse();
    switch (order_.command) {
    case Command::Put:
      return put();
    case Command::LargePut:
      return receive_into(block(0));
    case Command::Get:
      return get();
    case Command::Accumulate:
      accumulate(nullptr);
      return;
    case Command::FetchAccumulate:
      return answer_stored(accumulate(next_errand().storage.get()));
    case Command::CompareAndSwap:
      AtomicSection(*target_.granule_locks)
          .compare_and_swap(block(0), data_.data(), next_errand().storage.get());
      return answer_stored(block(0).size);
    case Command::Unlock:
      target_.unlock(service());
      return confirm();
    case Command::Confirm:
      return confirm();
    case Command::LockShared:
    case Command::LockExclusive:
      return lock(order_.command == Command::LockExclusive);
    case Command::TryLockShared:
      next_errand().storage[0] = std::byte{1};
      return answer_stored(target_.try_lock(false) ? 0 : 1);
    }
  }

private:
  Block block(int index) const { return load_as<Block>(blocks_ + index * sizeof(Block)); }
  Route reply() const {
    return {target_.group->members()[envelope_.source],
            {envelope_.context, target_.rank, envelope_.tag}};
  }

  void answer(const std::byte *data, std::size_t size) {
    Request &request = next_errand().request;
    start_send(request, reply(), Buffer::of_bytes(data, size));
    if (!request.is_complete())
      submit_detached(service(), std::move(state().spare));
  }
  void answer_stored(std::size_t size) { answer(next_errand().storage.get(), size); }

  bool has_attached_blocks() {
    for (int index = 0; index < order_.blocks; ++index) {
      if (!target_.has_attached(block(index))) {
        state().misses.try_emplace({envelope_.context, envelope_.source},
                                   Miss{block(index), target_.rank});
        return false;
      }
    }
    return true;
  }

  // The origin learns the reason from its next Confirm.
  void refuse() {
    if (order_.command == Command::LargePut)
      receive_into({nullptr, 0});
    else if (order_.command != Command::Put && order_.command != Command::Accumulate)
      answer_stored(0);
  }

  void put() {
    const std::byte *data = data_.data();
    for (int index = 0; index < order_.blocks; ++index) {
      const Block to = block(index);
      copy_bytes(to.address, data, to.size);
      data += to.size;
    }
  }

  void receive_into(Block to) {
    submit_detached(service(), std::make_unique<LargePut>(envelope_, reply(), to));
  }

  // Small blocks are read now, because an Unlock may follow before the answer has left.
  void get() {
    if (const Block from = block(0); from.size > eager_limit)
      return answer(from.address, from.size);
    std::byte *data = next_errand().storage.get();
    std::size_t size = 0;
    for (int index = 0; index < order_.blocks; ++index) {
      const Block from = block(index);
      copy_bytes(data + size, from.address, from.size);
      size += from.size;
    }
    answer_stored(size);
  }

  std::size_t accumulate(std::byte *before) {
    const Update update(MPI_MAX + order_.op, Datatype::of(order_.element));
    std::byte *end = before;
    AtomicSection section(*target_.granule_locks);
    for (int index = 0; index < order_.blocks; ++index)
      section.apply(update, block(index), data_, end);
    return end - before;
  }

  void lock(bool exclusive) {
    if (target_.lock_or_enqueue({.exclusive = exclusive, .reply = reply()}))
      answer_stored(0);
  }

  void confirm() {
    const auto miss = state().misses.extract({envelope_.context, envelope_.source});
    if (miss)
      std::memcpy(next_errand().storage.get(), &miss.mapped(), sizeof(Miss));
    answer_stored(miss ? sizeof(Miss) : 0);
  }

  const Envelope &envelope_;
  const Order order_;
  Exposure &target_;
  const std::byte *blocks_;
  std::span<const std::byte> data_;
};

void serve(const Envelope &envelope, std::span<const std::byte> payload) {
  try {
    frame_sent.takes_effect();
    Job(envelope, payload).run();
    target_served.has_happened();
  } catch (const std::exception &) {
    fatal("cannot serve a one-sided operation of rank %d: %s", envelope.source,
          current_error().what());
  }
}

} // namespace

void start_serving() {
  static constexpr struct : ServiceHandler {
    void serve(const Envelope &envelope, std::span<const std::byte> payload) const override {
      rma::serve(envelope, payload);
    }
  } handler;
  register_service_handler(handler);
}

} // namespace weft::rma
