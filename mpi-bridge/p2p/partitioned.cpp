#include "p2p/partitioned.h"

#include "p2p/receive.h"
#include "p2p/send.h"

namespace weft {

Partitioned::Partitioned(Endpoint &owner, const Buffer &first, int partitions)
    : owner_(owner), first_(first), hold_(*first.type), partitions_(partitions) {}

void Partitioned::check_partition(int partition) const {
  if (partition < 0 || partition >= partitions_)
    fail(MPI_ERR_ARG, "partition %d is outside 0..%d", partition, partitions_ - 1);
}

bool Partitioned::are_pieces_complete() {
  while (complete_pieces_ < pieces_.size() && pieces_[complete_pieces_].is_complete())
    ++complete_pieces_;
  return complete_pieces_ == pieces_.size();
}

namespace {

// The plan's message, which may outlast the request that it belongs to.
template <class State> class Linger : public Operation {
public:
  explicit Linger(std::shared_ptr<State> state) : state_(std::move(state)) {}
  bool advance() override { return state_->request.is_complete(); }
  std::string describe() const override { return "the set-up of a partitioned request"; }

private:
  std::shared_ptr<State> state_;
};

} // namespace

struct Partitioned::Contact {
  explicit Contact(Endpoint &owner) : request(owner) {}

  Buffer buffer() { return Buffer::of_bytes(&plan, sizeof plan); }

  Plan plan{};
  Request request;
};

PartitionedSend::PartitionedSend(Endpoint &owner, const Route *route, Context fresh,
                                 const Buffer &first, int partitions)
    : Partitioned(owner, first, partitions) {
  if (route == nullptr)
    return;
  for (int index = 0; index < partitions; ++index)
    pieces_.emplace_back(owner);
  route_ = *route;
  route_->envelope.context = fresh;
  const auto contact = std::make_shared<Contact>(owner);
  contact->plan = {fresh, static_cast<std::uint64_t>(partitions), first.bytes()};
  start_send(contact->request, *route, contact->buffer());
  submit_detached(owner, std::make_unique<Linger<Contact>>(contact));
}

void PartitionedSend::start() {
  ready_.assign(partitions_, false);
  ready_count_ = 0;
  complete_pieces_ = 0;
}

void PartitionedSend::mark_ready(int partition) {
  check_partition(partition);
  if (ready_[partition])
    fail(MPI_ERR_ARG, "partition %d has been marked ready already", partition);
  if (route_) {
    Route route = *route_;
    route.envelope.tag = partition;
    start_send(pieces_[partition], route, this->partition(partition));
  }
  ready_[partition] = true;
  ++ready_count_;
}

std::string PartitionedSend::describe() const {
  return format("a partitioned send to rank %d with %d of %d partitions ready",
                route_ ? route_->rank : MPI_PROC_NULL, ready_count_, partitions_);
}

PartitionedReceive::PartitionedReceive(Endpoint &owner, const Envelope *pattern,
                                       const Buffer &first, int partitions)
    : Partitioned(owner, first, partitions) {
  if (pattern == nullptr)
    return;
  pattern_ = *pattern;
  contact_ = std::make_shared<Contact>(owner);
  start_receive(contact_->request, pattern_, contact_->buffer());
}

// The plan still has to be received, or a later request would take it for its own.
PartitionedReceive::~PartitionedReceive() {
  try {
    if (contact_ != nullptr && !contact_->request.is_complete())
      submit_detached(owner_, std::make_unique<Linger<Contact>>(contact_));
  } catch (...) {
    fatal("out of memory while freeing a partitioned receive");
  }
}

void PartitionedReceive::start() {
  unpacked_.assign(partitions_, false);
  posted_ = false;
  complete_pieces_ = 0;
}

void PartitionedReceive::post_pieces() {
  plan_ = contact_->plan;
  const bool in_place = first_.type->dense && total_size() == partitions_ * first_.bytes();
  if (!in_place && staging_ == nullptr)
    staging_ = allocate_bytes(total_size());
  while (pieces_.size() < plan_.partitions)
    pieces_.emplace_back(owner_);
  const std::byte *bytes = in_place ? first_.data() : staging_.get();
  for (std::size_t index = 0; index < pieces_.size(); ++index)
    start_receive(pieces_[index], {plan_.context, pattern_.source, static_cast<int>(index)},
                  Buffer::of_bytes(bytes + index * plan_.partition_size, plan_.partition_size));
  posted_ = true;
}

bool PartitionedReceive::has_arrived(int partition) {
  check_partition(partition);
  if (contact_ == nullptr || unpacked_[partition])
    return true;
  if (!posted_)
    return false;
  const std::size_t begin = std::min(partition * first_.bytes(), total_size());
  const std::size_t end = std::min(begin + first_.bytes(), total_size());
  if (begin != end) {
    for (std::size_t piece = begin / plan_.partition_size; piece * plan_.partition_size < end;
         ++piece)
      if (!pieces_[piece].is_complete())
        return false;
    if (staging_ != nullptr)
      this->partition(partition).unpack(&staging_[begin], end - begin);
  } else if (!pieces_.empty() && !pieces_[partition * pieces_.size() / partitions_].is_complete()) {
    return false; // even an empty partition arrives only once it has been sent
  }
  unpacked_[partition] = true;
  return true;
}

bool PartitionedReceive::advance() {
  if (contact_ == nullptr)
    return true;
  if (!posted_ && contact_->request.is_complete())
    post_pieces();
  if (!posted_ || !are_pieces_complete())
    return false;
  for (int partition = 0; partition < partitions_; ++partition)
    has_arrived(partition);
  if (total_size() > partitions_ * first_.bytes())
    fail(MPI_ERR_TRUNCATE, "message truncated: rank %d sent %zu bytes, but the partitions hold %zu",
         pattern_.source, total_size(), partitions_ * first_.bytes());
  return true;
}

void PartitionedReceive::fill_status(MPI_Status *status) const {
  set_status(status, pattern_.source, pattern_.tag,
             std::min(total_size(), partitions_ * first_.bytes()));
}

std::string PartitionedReceive::describe() const {
  return "a partitioned receive " + describe_pattern(pattern_);
}

} // namespace weft
