#include "rma/message_handler.h"

#include "base/causality.h"
#include "net/network.h"
#include "p2p/operation.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "p2p/service.h"
#include "rma/atomics.h"
#include "rma/exposure.h"
#include "rma/protocol.h"

#include <functional>
#include <map>

namespace weft::rma {
namespace {

// A reply with room for its data, which lasts until it has left.
class Reply : public Operation {
public:
  explicit Reply(Endpoint &service) : request(service) {}

  bool advance() override { return request.is_complete(); }
  std::string describe() const override { return "the reply to a one-sided operation"; }

  Request request;
  const Bytes data = allocate_bytes(eager_limit);
};

// One service's, and guarded by its lock. An origin's endpoint always has the same service.
struct HandlerState {
  // Never destroyed, since the progress thread may outlive main.
  static HandlerState &of(Endpoint &service) {
    static constinit std::array<HandlerState *, max_team_size> all{};
    HandlerState *&state = all[service.address.mailbox];
    if (state == nullptr)
      state = new HandlerState{service};
    return *state;
  }

  // Sends so many bytes of the next reply. Most leave at once, and it then serves again.
  void send_reply(const Route &route, std::size_t size) {
    start_send(next_reply->request, route, Buffer::of_bytes(next_reply->data.get(), size));
    if (!next_reply->request.is_complete())
      submit_detached(service, std::exchange(next_reply, std::make_unique<Reply>(service)));
  }
  void send_value(const Route &route, const auto &value) {
    std::memcpy(next_reply->data.get(), &value, sizeof value);
    send_reply(route, sizeof value);
  }

  Endpoint &service;
  std::unique_ptr<Reply> next_reply = std::make_unique<Reply>(service);
  // For the operands of large accumulates, however many origins there are. Null until first used.
  std::vector<Bytes> free_operand_buffers = std::vector<Bytes>(4);
  std::map<std::pair<Context, Context>, RangeError> range_errors{}; // by window and origin
};

class LargePut : public Operation {
public:
  LargePut(HandlerState &state, const Envelope &data, const Route &reply, Block block)
      : state_(state), data_(data), reply_(reply), block_(block), request_(state.service) {}

  void start() override {
    start_receive(request_, data_, Buffer::of_bytes(block_.address, block_.size));
  }
  bool advance() override {
    if (!request_.is_complete())
      return false;
    state_.send_reply(reply_, 0);
    return true;
  }
  std::string describe() const override { return "the target's side of MPI_Put"; }

private:
  HandlerState &state_;
  Envelope data_;
  Route reply_;
  Block block_;
  Request request_;
};

class LargeAccumulate : public Operation {
public:
  LargeAccumulate(HandlerState &state, const Envelope &data, const Route &reply, Block block,
                  const Exposure &exposure, const Update &update)
      : state_(state), data_(data), reply_(reply), block_(block), exposure_(exposure),
        update_(update), request_(state.service) {}

  void start() override { advance_receive(); }
  bool advance() override {
    if (!advance_receive())
      return false;
    std::span<const std::byte> operands(operands_.get(), block_.size);
    std::byte *before = nullptr;
    AtomicSection(*exposure_.table, exposure_.self()).apply(update_, block_, operands, before);
    target_served.has_happened();
    state_.free_operand_buffers.push_back(std::move(operands_));
    state_.send_reply(reply_, 0);
    return true;
  }
  bool needs_polling() const override { return operands_ == nullptr; }
  std::string describe() const override { return "the target's side of MPI_Accumulate"; }

private:
  // True once the operands are here.
  bool advance_receive() {
    if (std::vector<Bytes> &free = state_.free_operand_buffers; !operands_ && !free.empty()) {
      operands_ = free.back() ? std::move(free.back()) : allocate_bytes(large_accumulate_limit);
      free.pop_back();
      start_receive(request_, data_, Buffer::of_bytes(operands_.get(), block_.size));
    }
    return operands_ && request_.is_complete();
  }

  HandlerState &state_;
  Envelope data_;
  Route reply_;
  Block block_;
  const Exposure &exposure_;
  Update update_;
  Bytes operands_;
  Request request_;
};

// `answer` sends a reply once it can, and says whether it has.
class PendingLock : public Operation {
public:
  explicit PendingLock(std::function<bool()> answer) : answer_(std::move(answer)) {}

  bool advance() override { return answer_(); }
  // A release rings only the first service, and perhaps before the progress thread listens.
  bool needs_polling() const override { return true; }
  std::string describe() const override { return "the target's side of MPI_Win_lock"; }

private:
  std::function<bool()> answer_;
};

// One message while it is handled. Its reply comes last: the window may be freed after that.
class IncomingMessage {
public:
  IncomingMessage(HandlerState &state, const Envelope &envelope, std::span<const std::byte> payload)
      : state_(state), envelope_(envelope), header_(load_as<MessageHeader>(payload.data())),
        exposure_(*header_.target), target_(exposure_.self()),
        blocks_(payload.data() + sizeof(MessageHeader)),
        data_(payload.subspan(sizeof(MessageHeader) + header_.blocks * sizeof(Block))) {}

  void handle() {
    if (exposure_.dynamic && !has_attached_blocks()) [[unlikely]]
      return refuse();
    switch (header_.opcode) {
    case Opcode::Put:
      return put();
    case Opcode::LargePut:
      return receive_into(block(0));
    case Opcode::Get:
      return get();
    case Opcode::Accumulate:
      accumulate(nullptr);
      return;
    case Opcode::LargeAccumulate:
      return submit_detached(state_.service,
                             std::make_unique<LargeAccumulate>(state_, envelope_, route_back(),
                                                               block(0), exposure_, update()));
    case Opcode::FetchAccumulate:
      return reply(accumulate(reply_data_));
    case Opcode::CompareAndSwap:
      compare_and_swap_atomically(*exposure_.table, *target_.shared, target_, block(0),
                                  data_.data(), reply_data_);
      return reply(block(0).size);
    case Opcode::UnlockIfWanted:
      if (!target_.shared->lock.is_wanted())
        return acknowledge(true);
      [[fallthrough]];
    case Opcode::Unlock:
      exposure_.release_lock(target_);
      [[fallthrough]];
    case Opcode::Flush:
      return acknowledge(false);
    case Opcode::LockShared:
    case Opcode::LockExclusive:
      return lock(header_.opcode == Opcode::LockExclusive);
    case Opcode::TryShare:
      return reply_with(std::uint32_t{target_.shared->lock.try_share()});
    case Opcode::AnnounceAll:
      return take_announcement(LockKinds::all);
    case Opcode::AnnounceExclusive:
      return take_announcement(LockKinds::exclusive);
    case Opcode::Expose:
      return expose();
    case Opcode::ChooseService:
      return reply_with(choose_service_for_thread());
    case Opcode::Notify:
      return send_detached(
          std::make_unique<DetachedSend>(state_.service),
          {exposure_.group->members()[target_.rank], load_as<Envelope>(data_.data())},
          Buffer::of_bytes(nullptr, 0));
    }
  }

private:
  Block block(int index) const {
    const auto sent = load_as<Block>(blocks_ + index * sizeof(Block));
    return {offset_address(target_.base, reinterpret_cast<std::intptr_t>(sent.address)), sent.size};
  }
  Update update() const { return {MPI_MAX + header_.op, Datatype::of(header_.element)}; }
  Route route_back() const {
    return {{static_cast<int>(envelope_.context >> 32),
             static_cast<std::uint32_t>(envelope_.context), 0},
            {exposure_.reply_context, target_.rank, envelope_.tag}};
  }
  void reply(std::size_t size) const { state_.send_reply(route_back(), size); }
  void reply_with(const auto &value) const { state_.send_value(route_back(), value); }

  bool has_attached_blocks() {
    for (int index = 0; index < header_.blocks; ++index) {
      if (!exposure_.has_attached(block(index))) {
        state_.range_errors.try_emplace({exposure_.reply_context, envelope_.context},
                                        RangeError{block(index), target_.rank});
        return false;
      }
    }
    return true;
  }

  // The origin learns the reason from its next flush.
  void refuse() {
    if (header_.opcode == Opcode::LargePut || header_.opcode == Opcode::LargeAccumulate)
      receive_into({nullptr, 0});
    else if (header_.opcode != Opcode::Put && header_.opcode != Opcode::Accumulate)
      reply(0);
  }

  void put() {
    const std::byte *data = data_.data();
    for (int index = 0; index < header_.blocks; ++index) {
      const Block to = block(index);
      copy_any(to.address, data, to.size);
      data += to.size;
    }
  }

  void receive_into(Block to) {
    submit_detached(state_.service,
                    std::make_unique<LargePut>(state_, envelope_, route_back(), to));
  }

  // Small blocks are read now, because an Unlock may follow before the reply has left.
  void get() {
    if (const Block from = block(0); from.size > eager_limit)
      return send_detached(std::make_unique<DetachedSend>(state_.service), route_back(),
                           Buffer::of_bytes(from.address, from.size));
    std::size_t size = 0;
    for (int index = 0; index < header_.blocks; ++index) {
      const Block from = block(index);
      copy_any(reply_data_ + size, from.address, from.size);
      size += from.size;
    }
    reply(size);
  }

  std::size_t accumulate(std::byte *before) {
    const Update update = this->update();
    const Block first = block(0);
    if (header_.blocks == 1 && first.size == static_cast<std::size_t>(update.element.size) &&
        try_update_word(*target_.shared, target_, update, first.address,
                        data_.empty() ? nullptr : data_.data(), before))
      return first.size;
    std::byte *end = before;
    AtomicSection section(*exposure_.table, target_);
    for (int index = 0; index < header_.blocks; ++index)
      section.apply(update, block(index), data_, end);
    return end - before;
  }

  template <class Answer> void answer_when_possible(Answer answer) {
    if (!answer())
      submit_detached(state_.service, std::make_unique<PendingLock>(answer));
  }

  void lock(bool exclusive) {
    const auto claim = exposure_.claim_lock(target_, exclusive, Exposure::any_other_node);
    answer_when_possible([&state = state_, &lock = target_.shared->lock, claim, to = route_back()] {
      if (!lock.is_granted(claim))
        return false;
      state.send_reply(to, 0);
      return true;
    });
  }

  void take_announcement(LockKinds::Set kind) {
    LockKinds &kinds = exposure_.table->lock_kinds();
    const LockKinds::Set before = kinds.add(kind);
    answer_when_possible([&state = state_, &kinds, kind, before, to = route_back()] {
      if (!kinds.is_ready_for(kind))
        return false;
      state.send_value(to, before);
      return true;
    });
  }

  void expose() {
    const net::MemoryKey *key =
        exposure_.registrations.key_on(*channel_for(route_back().to.mailbox),
                                       {target_.base, static_cast<std::size_t>(target_.size)});
    if (key != nullptr)
      return reply_with(*key);
    reply(0);
  }

  void acknowledge(bool is_lock_kept) {
    const auto error = state_.range_errors.extract({exposure_.reply_context, envelope_.context});
    if (error || is_lock_kept)
      return reply_with(Acknowledgement{error ? error.mapped() : RangeError{}, is_lock_kept});
    reply(0);
  }

  HandlerState &state_;
  const Envelope &envelope_;
  const MessageHeader header_;
  Exposure &exposure_;
  const Target &target_;
  const std::byte *blocks_;
  std::span<const std::byte> data_;
  std::byte *const reply_data_ = state_.next_reply->data.get();
};

struct MessageHandler final : ServiceHandler {
  void serve(Endpoint &service, const Envelope &envelope,
             std::span<const std::byte> payload) const override {
    try {
      told_other_process.takes_effect();
      WEFT_PAUSE_POINT("rma.serve");
      IncomingMessage(HandlerState::of(service), envelope, payload).handle();
      target_served.has_happened();
    } catch (const std::exception &) {
      fatal("cannot serve a one-sided operation of rank %d: %s", envelope.source,
            current_error().what());
    }
  }
};

} // namespace

void register_message_handler() {
  static constexpr MessageHandler handler;
  register_service_handler(handler);
}

} // namespace weft::rma
