#include "coll/fastbox.h"

#include "coll/position.h"
#include "p2p/operation.h"
#include "p2p/receive.h"
#include "p2p/send.h"
#include "progress/wait_loop.h"

namespace weft::coll {
namespace {

// Up to this many ranks on a node, each pair has a fastbox.
constexpr int fully_connected_node = 4;

Fastbox *box_at(int maker, FastboxEnd::Key key) {
  return reinterpret_cast<Fastbox *>(shm::resolve(maker, key));
}

} // namespace

FastboxEnd::~FastboxEnd() {
  if (key_ != 0)
    shm::own_heap().release_when_unused(key_, sizeof(Fastbox), box_->users);
  else if (box_ != nullptr)
    box_->users.store(0, std::memory_order_release);
}

void FastboxEnd::point_at(int peer_rank, const Address &peer, int side) {
  rank = peer_rank;
  peer_ = peer;
  side_ = side;
  is_woken = must_share_core();
}

void FastboxEnd::use_box(Fastbox *box) {
  box_ = box;
  mine_ = &box->tiny[side_];
  theirs_ = &box->tiny[1 - side_];
  if (is_woken)
    box->has_sleeper.store(true, std::memory_order_relaxed);
}

FastboxEnd::Key FastboxEnd::make_box() {
  try {
    key_ = shm::own_heap().allocate(sizeof(Fastbox));
  } catch (const Error &) {
    return 0; // which costs only speed
  }
  use_box(box_at(process.rank, key_));
  box_->users.store(1, std::memory_order_relaxed);
  return key_;
}

void FastboxEnd::attach(Key key) {
  if (key == 0)
    return;
  use_box(box_at(peer_.process, key));
  box_->is_attached.store(true, std::memory_order_release);
}

bool FastboxEnd::check_if_open() {
  // The acquire pairs with the release in attach().
  is_open_ = box_ != nullptr && box_->is_attached.load(std::memory_order_acquire);
  if (is_open_) {
    bell_ = &shm::doorbell_of(peer_);
    must_wake_ = box_->has_sleeper.load(std::memory_order_relaxed);
  }
  return is_open_;
}

bool FastboxEnd::try_send_in_slot(std::uint32_t id, std::uint32_t turn, const Buffer &buffer,
                                  bool blocks) {
  if (!is_open_ && !check_if_open())
    return false;
  // Tell the peer which tiny slots have been emptied, or both sides could take theirs for full for
  // good.
  if (state_ >> Fastbox::taken_at != taken_phases_)
    announce();
  Fastbox::Slot &slot = box_->slots[side_][turn % Fastbox::depth];
  // The acquire pairs with the release in take_from_slot().
  const auto is_free = [&] { return slot.id.load(std::memory_order_acquire) == 0; };
  if (!(blocks ? spin_briefly(is_free) : is_free()))
    return false;
  const std::size_t size = buffer.bytes();
  buffer.pack(slot.data.data());
  slot.size = static_cast<std::uint32_t>(size);
  slot.id.store(id, std::memory_order_release);
  __builtin_prefetch(&box_->slots[side_][(turn + 1) % Fastbox::depth]);
  count(Counter::shared_lines_written, (size + 7) / cache_line + 1);
  return true;
}

std::size_t FastboxEnd::take_from_slot(std::uint32_t turn, const Buffer &buffer) {
  auto &slots = box_->slots[1 - side_];
  Fastbox::Slot &slot = slots[turn % Fastbox::depth];
  const std::size_t size = slot.size;
  if (size <= buffer.bytes())
    buffer.unpack(slot.data.data(), size);
  slot.id.store(0, std::memory_order_release);
  __builtin_prefetch(&slots[(turn + 1) % Fastbox::depth]);
  // The acquire pairs with the release in announce().
  peer_has_taken_ = theirs_->state.load(std::memory_order_acquire) >> Fastbox::taken_at;
  return size;
}

// Takes a fastbox's key from one end to the other. No collective waits for it.
class Fastboxes::KeyTransfer final : public Operation {
public:
  KeyTransfer(std::shared_ptr<FastboxEnd> end, const Comm &comm, int tag)
      : end_(std::move(end)), route_{comm.group->members()[end_->rank],
                                     comm.pattern(comm.rank, tag, Subcontext::Collective)},
        pattern_(comm.pattern(end_->rank, tag, Subcontext::Collective)), request_(comm.owner.main) {
  }

  void start() override {
    const Buffer buffer = Buffer::of_bytes(&key_, sizeof key_);
    if (!end_->makes_the_box())
      return start_receive(request_, pattern_, buffer);
    key_ = end_->make_box();
    start_send(request_, route_, buffer);
  }
  bool advance() override {
    if (!request_.is_complete())
      return false;
    if (!end_->makes_the_box() && request_.error == MPI_SUCCESS)
      end_->attach(key_);
    return true;
  }
  std::string describe() const override { return "the setting up of a communicator's fastboxes"; }

private:
  std::shared_ptr<FastboxEnd> end_;
  Route route_;
  Envelope pattern_;
  Request request_;
  FastboxEnd::Key key_{};
};

Fastboxes::Fastboxes(const Comm &comm, const Position &position) {
  std::vector<int> others;
  if (position.node.size() <= fully_connected_node) {
    for (int other = position.node.first; other < position.node.end; ++other)
      if (other != position.me)
        others.push_back(other);
  } else {
    const Tree tree = position.tree(position.node);
    if (tree.has_parent())
      others.push_back(tree.parent);
    for (const Range &child : tree.children())
      others.push_back(child.first);
  }
  ends_ = std::vector<FastboxEnd>(others.size());
  for (std::size_t index = 0; index < others.size(); ++index) {
    const int rank = position.hierarchy.rank_at(others[index]);
    // The child makes the box, so that no rank has to make many.
    ends_[index].point_at(rank, comm.group->members()[rank], others[index] < position.me ? 0 : 1);
    if (!ends_[index].is_woken)
      comm.owner.main.has_unfenced_peers.store(true, std::memory_order_relaxed);
  }
}

void Fastboxes::open(Comm &comm, int tag) {
  for (FastboxEnd &end : ends_)
    submit_detached(comm.owner.main,
                    std::make_unique<KeyTransfer>(
                        std::shared_ptr<FastboxEnd>(shared_from_this(), &end), comm, tag));
}

} // namespace weft::coll
