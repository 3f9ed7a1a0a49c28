// Long reductions. In each dimension of a hypercube, a rank hands half of what it has to its
// partner and combines the other half. So all ranks share the work, and their network channels.

#include "coll/algorithms.h"
#include "coll/digest.h"
#include "coll/handshake.h"

namespace weft::coll {
namespace {

// Up to 2^5 ranks of a node send to other nodes; more would only make the messages smaller.
constexpr int network_lane_bits = 5;

// Items of the buffer that is reduced.
struct Part {
  Part half(bool right) const {
    return right ? Part{first + items / 2, items - items / 2} : Part{first, items / 2};
  }
  Part overlap(const Part &other) const {
    const std::size_t begin = std::max(first, other.first);
    const std::size_t end = std::min(first + items, other.first + other.items);
    return {begin, end > begin ? end - begin : 0};
  }

  std::size_t first;
  std::size_t items;
};

Hypercube widest_cube(const Hierarchy &hierarchy, int position) {
  return {hierarchy, position,
          hierarchy.nodes().count() == 1 ? hierarchy.node_depth()
                                         : std::min(hierarchy.node_depth(), network_lane_bits)};
}

class Halving {
public:
  Halving(const Plan &plan, const Buffer *output)
      : cube(widest_cube(plan.hierarchy(), plan.at.me)), lane(plan.at.tree(cube.lane)),
        partial(Partial::of_input(plan, output)), plan_(plan) {}

  // The rank holds a part of the result in the end.
  bool is_corner() const { return !lane.has_parent() && !cube.is_extra; }

  // What a corner has left after halving in the first `dimensions`.
  Part part_after(int dimensions) const {
    Part part{0, partial.items};
    for (int dimension = 0; dimension < dimensions; ++dimension)
      part = part.half(!cube.is_left_in(dimension));
    return part;
  }
  Part kept_in(int dimension) const { return part_after(dimension + 1); }
  Part given_in(int dimension) const {
    return part_after(dimension).half(cube.is_left_in(dimension));
  }
  Buffer in(const std::byte *whole, Part part) const {
    return Buffer::of_bytes(offset_address(whole, part.first * partial.item_size),
                            part.items * partial.item_size);
  }

  // Leaves each corner's part of the result in `partial.value`.
  void reduce_scatter() {
    reduce_up(plan_, lane, partial);
    if (lane.has_parent())
      return;
    for (int dimension = 0; dimension < cube.lane_bits; ++dimension)
      halve(dimension);
    const Part share = part_after(cube.lane_bits);
    if (cube.is_extra) {
      plan_.send(cube.mate, in(partial.value, share));
      return plan_.wait();
    }
    if (cube.mate != Tree::none)
      combine_part(cube.mate, share);
    for (int dimension = cube.lane_bits; dimension < cube.dimensions; ++dimension)
      halve(dimension);
  }

  // The same steps backwards.
  void allgather() {
    if (!is_corner())
      partial.value = partial.need_room(plan_.schedule);
    if (!lane.has_parent()) {
      for (int dimension = cube.dimensions - 1; is_corner() && dimension >= cube.lane_bits;)
        redouble(dimension--);
      const Buffer share = in(partial.value, part_after(cube.lane_bits));
      if (cube.is_extra) {
        plan_.receive(cube.mate, share);
        plan_.wait();
      } else if (cube.mate != Tree::none) {
        plan_.send(cube.mate, share);
      }
      for (int dimension = cube.lane_bits - 1; dimension >= 0;)
        redouble(dimension--);
    }
    pass_down(plan_, lane, partial.buffer());
  }

  const Hypercube cube;
  const Tree lane;
  Partial partial;

private:
  void halve(int dimension) {
    const int partner = partner_in(dimension);
    plan_.send(partner, in(partial.value, given_in(dimension)));
    combine_part(partner, kept_in(dimension));
  }

  void redouble(int dimension) {
    const int partner = partner_in(dimension);
    plan_.send(partner, in(partial.value, kept_in(dimension)));
    plan_.receive(partner, in(partial.value, given_in(dimension)));
    plan_.wait();
  }

  // An extra node halves on its own.
  int partner_in(int dimension) const {
    if (dimension >= cube.lane_bits)
      return cube.partner(dimension);
    return cube.position_in(plan_.hierarchy().nodes().index_at(plan_.at.me),
                            (cube.corner ^ 1 << dimension) & ((1 << cube.lane_bits) - 1));
  }

  // Each part is at most as large as the one before, so the first landing serves them all.
  void combine_part(int position, Part part) {
    std::byte *const room = partial.need_room(plan_.schedule);
    Partial piece = partial;
    piece.value = in(partial.value, part).data();
    piece.room = in(room, part).data();
    piece.items = part.items;
    take_in(plan_, position, piece);
    partial.landing = piece.landing;
    partial.value = room;
  }

  const Plan &plan_;
};

// Receives those pieces of `wanted` that the corners with these lowest bits hold.
void receive_pieces(const Plan &plan, const Halving &halving, std::byte *to, Part wanted, Part held,
                    int corner, int dimension) {
  const Part piece = held.overlap(wanted);
  if (piece.items == 0)
    return;
  if (dimension < halving.cube.dimensions) {
    for (const bool right : {false, true})
      receive_pieces(plan, halving, to, wanted, held.half(right),
                     corner | (right ? 1 : 0) << dimension, dimension + 1);
    return;
  }
  const int holder = halving.cube.position_of(corner);
  const Buffer target = halving.in(to, {piece.first - wanted.first, piece.items});
  if (holder == plan.at.me)
    plan.schedule.copy(target, halving.in(halving.partial.value, piece));
  else
    plan.receive(holder, target);
}

void reduce_and_hand_out(const Plan &plan) {
  const Call &call = plan.call;
  const Buffer &output = call.receive.base;
  Halving halving(plan, nullptr);
  halving.reduce_scatter();
  const Part held = halving.part_after(halving.cube.dimensions);
  Part wanted{};
  Part block{};
  for (int rank = 0; rank < plan.comm().size; ++rank) {
    block = {block.first + block.items, static_cast<std::size_t>(call.part_of(rank))};
    const Part piece = block.overlap(held);
    if (rank == plan.comm().rank)
      wanted = block;
    else if (halving.is_corner() && piece.items != 0)
      plan.schedule.send({rank}, halving.in(halving.partial.value, piece));
  }
  std::byte *const result =
      output.is_contiguous() ? output.data() : plan.schedule.scratch(output.bytes());
  receive_pieces(plan, halving, result, wanted, {0, halving.partial.items}, 0, 0);
  plan.wait();
  plan.schedule.copy(output, Buffer::of_bytes(result, output.bytes()));
}

} // namespace

void allreduce_halving(const Plan &plan) {
  const Buffer &output = plan.call.receive.base;
  Halving halving(plan, &output);
  halving.reduce_scatter();
  halving.allgather();
  plan.schedule.copy(output, halving.partial.buffer());
}

// The parts are gathered along the cube, towards the corner that acts for the root.
void reduce_halving(const Plan &plan) {
  const int root = plan.root();
  const Buffer *const output = plan.at.me == root ? &plan.call.receive.base : nullptr;
  Halving halving(plan, output);
  const Hypercube &cube = halving.cube;
  const int goal = widest_cube(plan.hierarchy(), root).corner;
  halving.reduce_scatter();
  const std::byte *const value = halving.partial.value;
  for (int dimension = cube.dimensions - 1; halving.is_corner() && dimension >= 0; --dimension) {
    if (((cube.corner ^ goal) >> dimension & 1) != 0) {
      plan.send(cube.partner(dimension), halving.in(value, halving.kept_in(dimension)));
      break;
    }
    plan.receive(cube.partner(dimension), halving.in(value, halving.given_in(dimension)));
    plan.wait();
  }
  const int holder = cube.position_of(goal);
  if (plan.at.me == holder && holder == root)
    plan.schedule.copy(*output, halving.partial.buffer());
  else if (plan.at.me == holder)
    plan.send(root, halving.partial.buffer());
  else if (output != nullptr)
    plan.receive(holder, *output);
}

// Who hands which piece to whom follows from the counts.
void reduce_scatter_halving(const Plan &plan) {
  const Call &call = plan.call;
  std::uint64_t digest = digest_of(call.send.base.count, plan.bytes);
  for (int rank = 0; !call.parts.is_null() && rank < plan.comm().size; ++rank)
    digest = digest_of(digest, call.parts[rank]);
  compare_among_all(plan, digest, "counts or datatypes");
  plan.schedule.then_unless_failed([plan] { reduce_and_hand_out(plan); });
}

} // namespace weft::coll
