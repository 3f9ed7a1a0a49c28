// The patterns of messages that collectives are put together from. Each adds one rank's steps to a
// schedule, and ends with a wait. Roots and peers are positions.
//
// Who talks to whom never depends on the size of the data, for ranks that disagree on it would
// hang. Where a large size calls for another algorithm, the small one first runs with empty
// messages, which fails everywhere unless all ranks chose alike.
#pragma once

#include "coll/links.h"
#include "coll/state.h"

namespace weft::coll {

// Packed items on their way through a reduction.
struct Partial {
  const std::byte *value; // at first the rank's input
  std::byte *room;        // for results; scratch is taken if it is null
  std::size_t items;
  std::size_t item_size;
  std::byte *incoming = nullptr;

  std::size_t bytes() const { return items * item_size; }
  Buffer buffer() const { return Buffer::of_bytes(value, bytes()); }
};

class Patterns {
public:
  Patterns(Schedule &schedule, const Seat &seat)
      : schedule(schedule), layout(*seat.layout), me(seat.me), node(seat.node) {}

  Peer peer_at(int position) const { return {layout.rank_at(position)}; }
  bool leads_node() const { return me == node.first; }
  Links between_nodes(int root) const { return Links::between_nodes(layout, me, root); }
  Links inside_node(int root) const { return Links::inside_node(layout, node, me, root); }

  void broadcast(const Buffer &buffer, int root);
  void broadcast_inside_node(const Buffer &buffer, int root);

  // Leaves the result with the top of the links.
  void reduce(const Links &links, Partial &partial);
  // For the first rank of each node. All get the same bits.
  void allreduce_between_nodes(Partial &partial);
  void barrier_between_nodes();

  std::byte *room_of(Partial &partial);

  Schedule &schedule;
  const Layout &layout;
  const int me;
  const Range node;

private:
  struct Cube;
  using Exchange = void (Patterns::*)(const Cube &, Partial &);

  void pass_down(const Links &links, const Buffer &buffer);
  void take_in(int position, Partial &partial);
  std::byte *landing_for(Partial &partial);
  void allreduce_by_doubling(const Cube &cube, Partial &partial);
  void allreduce_by_halving(const Cube &cube, Partial &partial);
  void in_cube(Partial &partial, Exchange exchange);
};

} // namespace weft::coll
