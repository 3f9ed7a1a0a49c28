#include "net/control_plane.h"

#include "base/copy.h"
#include "base/process.h"
#include "host/mpich.h"
#include "net/backends/backends.h"

#include <array>

namespace weft {
namespace {

constinit std::array<ControlListener *, static_cast<std::size_t>(ControlKind::Count)>
    control_listeners{};

} // namespace

void ControlListener::listen_for(std::initializer_list<ControlKind> kinds) {
  for (const ControlKind kind : kinds)
    control_listeners.at(static_cast<std::size_t>(kind)) = this;
}

namespace net {

class ControlPlane::Sending final : public Completion {
public:
  explicit Sending(MessageCounts &counts) : message_counts_(counts) {
    ++message_counts_.unfinished;
  }

  void complete() override {
    --message_counts_.unfinished;
    delete this;
  }

  std::vector<std::byte> bytes;

private:
  MessageCounts &message_counts_;
};

ControlPlane::ControlPlane(MPI_Comm world, Backend *backend) {
  if (backend != nullptr)
    transport_ = backend->open_for_control(*this);
  if (transport_ != nullptr) {
    descriptor_ = transport_->descriptor();
    exchange_addresses(world);
  } else {
    ordinary_backend_ = make_mpi_backend(world, {});
    transport_ = ordinary_backend_->open(0, *this);
  }
}

void ControlPlane::exchange_addresses(MPI_Comm world) {
  const ByteSpan own = transport_->address();
  auto size = static_cast<int>(own.size());
  check_transport(mpich.Allreduce(MPI_IN_PLACE, &size, 1, MPI_INT, MPI_MAX, world));
  address_size_ = size;
  addresses_.resize(address_size_ * process.size);
  copy_bytes(&addresses_[address_size_ * process.rank], own.data(), own.size());
  check_transport(
      mpich.Allgather(MPI_IN_PLACE, size, MPI_BYTE, addresses_.data(), size, MPI_BYTE, world));
}

void ControlPlane::send(int to, ControlKind kind, ByteSpan head, ByteSpan body) {
  const Envelope envelope{process.rank, static_cast<std::uint32_t>(head.size() + body.size()),
                          kind};
  const std::lock_guard guard(mutex_);
  auto [known, is_new] = connected_.try_emplace(to);
  if (is_new)
    known->second = transport_->connect(
        {to, 0}, ByteSpan(addresses_).subspan(address_size_ * to, address_size_));
  auto *sending = new Sending(message_counts_);
  sending->process = to;
  for (const ByteSpan part : {ByteSpan(std::as_bytes(std::span(&envelope, 1))), head, body})
    sending->bytes.insert(sending->bytes.end(), part.begin(), part.end());
  ++message_counts_.sent;
  if (transport_->send_frame(known->second, sending->bytes, {}, *sending))
    sending->complete();
  needs_poll_.store(true);
}

void ControlPlane::take_frame(ByteSpan frame, ByteSpan /*attachment*/) {
  frame = frame.first(sizeof(Envelope) + load_as<Envelope>(frame.data()).size);
  arrived_.emplace_back(frame.begin(), frame.end());
}

bool ControlPlane::poll() {
  std::vector<std::vector<std::byte>> messages;
  bool worked = false;
  {
    const std::unique_lock guard(mutex_, std::try_to_lock);
    if (!guard || transport_ == nullptr)
      return false;
    while (transport_->poll())
      worked = true;
    const bool is_armed = transport_->arm() && !transport_->poll();
    needs_poll_.store(descriptor_ >= 0 ? !is_armed : message_counts_.unfinished != 0);
    messages.swap(arrived_);
  }
  for (const ByteSpan message : messages) {
    const auto envelope = load_as<Envelope>(message.data());
    control_listeners.at(static_cast<std::size_t>(envelope.kind))
        ->receive(envelope.sender, envelope.kind, message.subspan(sizeof envelope));
    // The message is counted only now, lest the job seem silent before its answer has been sent.
    const std::lock_guard guard(mutex_);
    ++message_counts_.received;
  }
  return worked;
}

void ControlPlane::add_message_counts(MessageCounts &counts) {
  const std::lock_guard guard(mutex_);
  counts.sent += message_counts_.sent;
  counts.received += message_counts_.received;
  counts.unfinished += message_counts_.unfinished;
}

void ControlPlane::close() {
  const std::lock_guard guard(mutex_);
  transport_.reset();
  ordinary_backend_.reset();
}

} // namespace net
} // namespace weft
