#include "coll/patterns.h"
#include "coll/plan.h"
#include "coll/traffic.h"

namespace weft::coll {
namespace {

// Up to this many ranks, each sends its part of an allgather straight to all others.
constexpr int few_ranks = 4;
// Up to this size, the blocks of an all-to-all cross between two processes as one message.
constexpr std::size_t bundled_block_size = 256;

// A rank's blocks for all peers in the order of a layout, so that any range is one message. They
// stay in the user's buffer if they already lie that way.
class Lineup {
public:
  // Without a layout, in the order of the ranks.
  Lineup(Schedule &schedule, const Blocks &blocks, int size, const Layout *layout)
      : schedule_(schedule), blocks_(blocks), size_(size), layout_(layout), base_(blocks.base),
        in_place_(layout == nullptr || layout->is_in_rank_order()) {
    if (!blocks.counts.is_null()) {
      starts_.resize(size + 1);
      for (int position = 0; position < size; ++position) {
        starts_[position + 1] = starts_[position] + blocks.counts[rank_at(position)];
        in_place_ &= starts_[position + 1] == starts_[position] ||
                     blocks.displacements[rank_at(position)] == starts_[position];
      }
    }
    if (!in_place_)
      packed_ = schedule.scratch(start_of(size) * base_.type->size);
  }

  Buffer range(int first, int end) const {
    const Buffer part = base_.slice(start_of(first), start_of(end) - start_of(first));
    if (in_place_)
      return part;
    return Buffer::of_bytes(offset_address(packed_, start_of(first) * base_.type->size),
                            part.bytes());
  }

  void pack() const {
    for (int position = 0; !in_place_ && position < size_; ++position)
      schedule_.copy(range(position, position + 1), blocks_[rank_at(position)]);
  }
  void unpack() const {
    for (int position = 0; !in_place_ && position < size_; ++position)
      schedule_.copy(blocks_[rank_at(position)], range(position, position + 1));
  }

private:
  int rank_at(int position) const {
    return layout_ != nullptr ? layout_->rank_at(position) : position;
  }
  MPI_Count start_of(int position) const {
    return starts_.empty() ? position * base_.count : starts_[position];
  }

  Schedule &schedule_;
  const Blocks &blocks_;
  int size_;
  const Layout *layout_;
  Buffer base_;
  bool in_place_;
  std::vector<MPI_Count> starts_; // in items
  std::byte *packed_ = nullptr;
};

// Scratch for equal blocks of a subtree.
class Relay {
public:
  Relay(Schedule &schedule, const Range &subtree, std::size_t block)
      : first_(subtree.first), block_(block), packed_(schedule.scratch(subtree.size() * block)) {}

  Buffer range(int first, int end) const {
    return Buffer::of_bytes(offset_address(packed_, (first - first_) * block_),
                            (end - first) * block_);
  }

private:
  int first_;
  std::size_t block_;
  std::byte *packed_;
};

// Every block goes straight to its receiver.
void plan_flat(Schedule &schedule, const Comm &comm, const Call &call) {
  // Like MPICH, accept a short block where it disturbs no other.
  const Length length = has_varying_counts(call.kind) ? Length::AtMost : Length::Exact;
  const auto is_own = [&](Peer peer) {
    return !peer.remote && peer.rank == comm.rank && !is_neighbourhood(call.kind);
  };
  std::vector<Buffer> saved(call.overwrites_input ? comm.size : 0);
  for (int rank = 0; rank < std::ssize(saved); ++rank) {
    const std::size_t size = rank != comm.rank ? call.send[rank].bytes() : 0;
    saved[rank] = Buffer::of_bytes(schedule.scratch(size), size);
    if (size != 0)
      schedule.copy(saved[rank], call.send[rank]);
  }
  bool has_own_block = false;
  for_each_block(
      comm, call,
      [&](Peer peer, const Buffer &block) {
        if (is_own(peer))
          has_own_block = true;
        else
          schedule.receive(peer, block, length);
      },
      [&](Peer peer, const Buffer &block) {
        if (!is_own(peer))
          schedule.send(peer, saved.empty() ? block : saved[peer.rank]);
      });
  if (has_own_block)
    schedule.copy(call.receive[comm.rank], call.send[comm.rank], length);
  schedule.wait();
}

// For the owner of a node: takes in the blocks of its other ranks, and of the links' children.
template <class Store>
void gather_into(const Patterns &tree, const Store &blocks, std::span<const Range> children,
                 const Buffer &own) {
  for (const Range &child : children)
    tree.schedule.receive(tree.peer_at(child.first), blocks.range(child.first, child.end));
  for (int position = tree.node.first; position < tree.node.end; ++position)
    if (position != tree.me)
      tree.schedule.receive(tree.peer_at(position), blocks.range(position, position + 1));
  tree.schedule.copy(blocks.range(tree.me, tree.me + 1), own);
  tree.schedule.wait();
}

// The reverse, but for the owner's own block.
template <class Store>
void scatter_from(const Patterns &tree, const Store &blocks, std::span<const Range> children) {
  for (const Range &child : children)
    tree.schedule.send(tree.peer_at(child.first), blocks.range(child.first, child.end));
  for (int position = tree.node.first; position < tree.node.end; ++position)
    if (position != tree.me)
      tree.schedule.send(tree.peer_at(position), blocks.range(position, position + 1));
}

void plan_gather(const Patterns &tree, const Call &call) {
  Schedule &schedule = tree.schedule;
  const int root = tree.layout.position_of(call.root);
  const Links links = tree.between_nodes(root);
  if (tree.me == root) {
    const Lineup all(schedule, call.receive, tree.layout.size(), &tree.layout);
    gather_into(tree, all, links.children(), call.send.base);
    all.unpack();
  } else if (tree.me != tree.node.owner(root)) {
    schedule.send(tree.peer_at(tree.node.owner(root)), call.send.base);
  } else if (links.subtree.size() == 1) {
    schedule.send(tree.peer_at(links.parent), call.send.base);
  } else {
    const Relay relay(schedule, links.subtree, call.send.base.bytes());
    gather_into(tree, relay, links.children(), call.send.base);
    schedule.send(tree.peer_at(links.parent), relay.range(links.subtree.first, links.subtree.end));
  }
}

void plan_scatter(const Patterns &tree, const Call &call) {
  Schedule &schedule = tree.schedule;
  const int root = tree.layout.position_of(call.root);
  const Links links = tree.between_nodes(root);
  if (tree.me == root) {
    const Lineup all(schedule, call.send, tree.layout.size(), &tree.layout);
    all.pack();
    scatter_from(tree, all, links.children());
    schedule.copy(call.receive.base, call.send[call.root]);
  } else if (tree.me != tree.node.owner(root)) {
    schedule.receive(tree.peer_at(tree.node.owner(root)), call.receive.base);
  } else if (links.subtree.size() == 1) {
    schedule.receive(tree.peer_at(links.parent), call.receive.base);
  } else {
    const Relay relay(schedule, links.subtree, call.receive.base.bytes());
    schedule.receive(tree.peer_at(links.parent),
                     relay.range(links.subtree.first, links.subtree.end));
    schedule.wait();
    scatter_from(tree, relay, links.children());
    schedule.copy(call.receive.base, relay.range(tree.me, tree.me + 1));
  }
}

// Bruck's algorithm: in each round a node doubles the run of nodes that it has, from itself on.
void allgather_between_nodes(const Patterns &tree, const Lineup &all) {
  const Layout &layout = tree.layout;
  const int nodes = layout.node_count();
  const int mine = layout.node_at(tree.me);
  const auto each_stretch = [&](int first, int length, auto visit) {
    visit(all.range(layout.node_start(first), layout.node_start(std::min(first + length, nodes))));
    if (first + length > nodes)
      visit(all.range(0, layout.node_start(first + length - nodes)));
  };
  for (int held = 1; held < nodes; held *= 2) {
    const int length = std::min(held, nodes - held);
    const int after = (mine + held) % nodes;
    const Peer from = tree.peer_at(layout.node_start(after));
    const Peer to = tree.peer_at(layout.node_start((mine + nodes - held) % nodes));
    each_stretch(after, length, [&](const Buffer &part) { tree.schedule.receive(from, part); });
    each_stretch(mine, length, [&](const Buffer &part) { tree.schedule.send(to, part); });
    tree.schedule.wait();
  }
}

void plan_allgather(Patterns &tree, const Call &call) {
  const Lineup all(tree.schedule, call.receive, tree.layout.size(), &tree.layout);
  if (tree.leads_node()) {
    gather_into(tree, all, {}, call.send.base);
    allgather_between_nodes(tree, all);
  } else {
    tree.schedule.send(tree.peer_at(tree.node.first), call.send.base);
    tree.schedule.wait();
  }
  tree.broadcast_inside_node(all.range(0, tree.layout.size()), tree.node.first);
  all.unpack();
}

// The first rank of each node passes all that goes from its node to another as one message.
// `sent` and `received` hold the blocks for all ranks.
void alltoall_between_leaders(const Patterns &tree, const Buffer &sent, const Buffer &received) {
  Schedule &schedule = tree.schedule;
  if (!tree.leads_node()) {
    schedule.send(tree.peer_at(tree.node.first), sent);
    schedule.wait();
    schedule.receive(tree.peer_at(tree.node.first), received);
    return schedule.wait();
  }
  const Layout &layout = tree.layout;
  const std::size_t ranks = layout.size();
  const std::size_t locals = tree.node.size();
  const std::size_t block = sent.bytes() / ranks;
  // Indexed [local][rank], [position][local] and, within each node's part, [local][its local].
  const Relay by_local(schedule, tree.node, ranks * block);
  const Relay outgoing(schedule, layout.whole(), locals * block);
  const Relay incoming(schedule, layout.whole(), locals * block);
  std::byte *const rows = by_local.range(tree.node.first, tree.node.end).data();

  gather_into(tree, by_local, {}, sent);
  schedule.act([=, &layout, to = outgoing.range(0, 0).data()] {
    for (std::size_t at = 0; block != 0 && at < ranks * locals; ++at)
      copy_bytes(to + at * block,
                 rows + (at % locals * ranks + layout.rank_at(at / locals)) * block, block);
  });
  for (int step = 1; step <= layout.node_count(); ++step) {
    const int node = (layout.node_at(tree.me) + step) % layout.node_count();
    const int first = layout.node_start(node);
    const int end = layout.node_start(node + 1);
    if (first == tree.me) {
      schedule.copy(incoming.range(first, end), outgoing.range(first, end));
    } else {
      schedule.receive(tree.peer_at(first), incoming.range(first, end));
      schedule.send(tree.peer_at(first), outgoing.range(first, end));
    }
  }
  schedule.wait();
  schedule.act([=, &layout, start = incoming.range(0, 0).data()] {
    const std::byte *from = start;
    for (int node = 0; block != 0 && node < layout.node_count(); ++node)
      for (std::size_t local = 0; local < locals; ++local)
        for (int at = layout.node_start(node); at < layout.node_start(node + 1);
             ++at, from += block)
          copy_bytes(rows + (local * ranks + layout.rank_at(at)) * block, from, block);
  });
  scatter_from(tree, by_local, {});
  schedule.copy(received, by_local.range(tree.me, tree.me + 1));
  schedule.wait();
}

void plan_alltoall(const Patterns &tree, const Comm &comm, const Call &call) {
  if (tree.layout.node_count() > 1 && tree.layout.node_count() < comm.size) {
    const auto whole = [&](const Buffer &block) { return block.slice(0, block.count * comm.size); };
    const std::size_t block = call.send.base.bytes();
    if (block != 0 && block <= bundled_block_size)
      return alltoall_between_leaders(tree, whole(call.send.base), whole(call.receive.base));
    alltoall_between_leaders(tree, Schedule::nothing(), Schedule::nothing());
    tree.schedule.skip_if_failed();
  }
  plan_flat(tree.schedule, comm, call);
}

// Where all of a group get the same, it enters the group through rank 0.
void plan_between_groups(Patterns &tree, const Comm &comm, const Call &call) {
  Schedule &schedule = tree.schedule;
  if (call.kind == Kind::Bcast) {
    if (call.root == MPI_ROOT)
      schedule.send({0, true}, call.send.base);
    if (call.root < 0)
      return;
    if (comm.rank == 0)
      schedule.receive({call.root, true}, call.receive.base);
    schedule.wait();
    tree.broadcast(call.receive.base, 0);
  } else if (call.kind == Kind::Allgather || call.kind == Kind::Allgatherv) {
    const int peers = static_cast<int>(comm.peers.size());
    const Lineup all(schedule, call.receive, peers, nullptr);
    for (int peer = 0; comm.rank == 0 && peer < peers; ++peer)
      schedule.receive({peer, true}, all.range(peer, peer + 1));
    schedule.send({0, true}, call.send.base);
    schedule.wait();
    tree.broadcast(all.range(0, peers), 0);
    all.unpack();
  } else {
    plan_flat(schedule, comm, call);
  }
}

} // namespace

void plan_movement(Schedule &schedule, State &state, const Call &call) {
  const Comm &comm = state.comm;
  Patterns tree(schedule, state.by_process);
  if (spans_two_groups(comm, call))
    return plan_between_groups(tree, comm, call);
  switch (call.kind) {
  case Kind::Bcast:
    return tree.broadcast(call.send.base, tree.layout.position_of(call.root));
  case Kind::Gather:
    return plan_gather(tree, call);
  case Kind::Scatter:
    return plan_scatter(tree, call);
  case Kind::Allgather:
  case Kind::Allgatherv:
    return comm.size > few_ranks ? plan_allgather(tree, call) : plan_flat(schedule, comm, call);
  case Kind::Alltoall:
    return plan_alltoall(tree, comm, call);
  default:
    return plan_flat(schedule, comm, call);
  }
}

} // namespace weft::coll
