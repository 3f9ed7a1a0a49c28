#include "coll/patterns.h"

#include <bit>

namespace weft::coll {
namespace {

// Up to eight ranks read a broadcast from one buffer at once.
constexpr int broadcast_levels = 3;

// From this size on, nodes share the work of a reduction rather than each doing it all.
constexpr std::size_t halving_size = 32 * 1024;

} // namespace

// The largest power of two of the nodes. The others each join their left neighbour.
struct Patterns::Cube {
  Cube(const Layout &layout, int me)
      : layout(layout), size(static_cast<int>(std::bit_floor<unsigned>(layout.node_count()))),
        pairs(layout.node_count() - size), node(layout.node_at(me)),
        corner(is_paired() ? node / 2 : node - pairs) {}

  bool is_paired() const { return node < 2 * pairs; }
  bool is_guest() const { return is_paired() && node % 2 == 1; }
  int mate() const { return layout.node_start(node ^ 1); }
  int neighbour(int bit) const {
    const int other = corner ^ bit;
    return layout.node_start(other < pairs ? 2 * other : other + pairs);
  }

  const Layout &layout;
  int size;
  int pairs;
  int node;
  int corner;
};

void Patterns::pass_down(const Links &links, const Buffer &buffer) {
  if (links.parent != Links::none) {
    schedule.receive(peer_at(links.parent), buffer);
    schedule.wait();
  }
  for (const Range &child : links.children())
    schedule.send(peer_at(child.first), buffer);
}

void Patterns::broadcast(const Buffer &buffer, int root) {
  if (layout.node_count() > 1)
    pass_down(between_nodes(root), buffer);
  broadcast_inside_node(buffer, root);
}

void Patterns::broadcast_inside_node(const Buffer &buffer, int root) {
  pass_down(Links::inside_node(layout, node, me, root, broadcast_levels), buffer);
  schedule.wait();
}

std::byte *Patterns::room_of(Partial &partial) {
  if (partial.room == nullptr)
    partial.room = schedule.scratch(partial.bytes());
  return partial.room;
}

std::byte *Patterns::landing_for(Partial &partial) {
  if (partial.value != room_of(partial))
    return partial.room;
  if (partial.incoming == nullptr)
    partial.incoming = schedule.scratch(partial.bytes());
  return partial.incoming;
}

// Receives the partial result of a range beside the rank's, and combines the two in order.
void Patterns::take_in(int position, Partial &partial) {
  std::byte *const theirs = landing_for(partial);
  schedule.receive(peer_at(position), Buffer::of_bytes(theirs, partial.bytes()));
  schedule.wait();
  schedule.combine(partial.room, position < me ? theirs : partial.value,
                   position < me ? partial.value : theirs, partial.items);
  partial.value = partial.room;
}

void Patterns::reduce(const Links &links, Partial &partial) {
  for (std::size_t index = links.children().size(); index-- > 0;)
    take_in(links.children()[index].first, partial);
  if (links.parent != Links::none)
    schedule.send(peer_at(links.parent), partial.buffer());
  schedule.wait();
}

void Patterns::in_cube(Partial &partial, Exchange exchange) {
  const Cube cube(layout, me);
  if (cube.is_guest()) {
    schedule.send(peer_at(cube.mate()), partial.buffer());
    schedule.wait();
    partial.value = room_of(partial);
    schedule.receive(peer_at(cube.mate()), partial.buffer());
  } else {
    if (cube.is_paired())
      take_in(cube.mate(), partial);
    (this->*exchange)(cube, partial);
    if (cube.is_paired())
      schedule.send(peer_at(cube.mate()), partial.buffer());
  }
  schedule.wait();
}

void Patterns::allreduce_by_doubling(const Cube &cube, Partial &partial) {
  for (int bit = 1; bit < cube.size; bit *= 2) {
    schedule.send(peer_at(cube.neighbour(bit)), partial.buffer());
    take_in(cube.neighbour(bit), partial);
  }
}

// A reduce-scatter by halving, then the same steps backwards as an allgather.
void Patterns::allreduce_by_halving(const Cube &cube, Partial &partial) {
  struct Part {
    std::size_t first;
    std::size_t items;
  };
  const auto part_of = [&](const std::byte *whole, Part part) {
    return Buffer::of_bytes(offset_address(whole, part.first * partial.item_size),
                            part.items * partial.item_size);
  };
  std::byte *const room = room_of(partial);
  std::byte *const theirs = schedule.scratch((partial.items + 1) / 2 * partial.item_size);
  std::vector<std::pair<Part, Part>> kept_and_given;
  Part kept{0, partial.items};
  for (int bit = 1; bit < cube.size; bit *= 2) {
    const bool on_left = (cube.corner & bit) == 0;
    Part given{kept.first + kept.items / 2, kept.items - kept.items / 2};
    kept.items /= 2;
    if (!on_left)
      std::swap(kept, given);
    kept_and_given.emplace_back(kept, given);
    schedule.receive(peer_at(cube.neighbour(bit)), part_of(theirs, {0, kept.items}));
    schedule.send(peer_at(cube.neighbour(bit)), part_of(partial.value, given));
    schedule.wait();
    const std::byte *const ours = part_of(partial.value, kept).data();
    schedule.combine(part_of(room, kept).data(), on_left ? ours : theirs, on_left ? theirs : ours,
                     kept.items);
    partial.value = room;
  }
  for (int bit = cube.size / 2; bit > 0; bit /= 2, kept_and_given.pop_back()) {
    schedule.receive(peer_at(cube.neighbour(bit)), part_of(room, kept_and_given.back().second));
    schedule.send(peer_at(cube.neighbour(bit)), part_of(room, kept_and_given.back().first));
    schedule.wait();
  }
}

void Patterns::barrier_between_nodes() {
  Partial empty{nullptr, nullptr, 0, 0};
  in_cube(empty, &Patterns::allreduce_by_doubling);
}

void Patterns::allreduce_between_nodes(Partial &partial) {
  // With two corners both move the same bytes. An empty reduction must count as a large one.
  if (layout.node_count() < 4 || (partial.bytes() != 0 && partial.bytes() < halving_size))
    return in_cube(partial, &Patterns::allreduce_by_doubling);
  barrier_between_nodes();
  const std::size_t skip = schedule.skip_if_failed();
  in_cube(partial, &Patterns::allreduce_by_halving);
  schedule.resume_here(skip);
}

} // namespace weft::coll
