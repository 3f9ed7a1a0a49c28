#include "coll/patterns.h"

#include "shm/protocols.h"

namespace weft::coll {
namespace {

// False if the ranks have only agreed on a size for which the board has no room.
bool reduce_on_board(const Plan &plan, Board &board, Partial &partial) {
  const std::size_t size = partial.bytes();
  if (partial.reduction == nullptr || size == 0 || size > board.slot_size()) {
    plan.meet_on_board(size);
    return size <= board.slot_size() || plan.schedule.has_failed();
  }
  const std::byte *const input = std::exchange(partial.value, partial.need_room(plan.schedule));
  plan.schedule.round(agenda_of(plan.call.kind, size), [&](Agenda agenda) {
    board.reduce(agenda, *partial.reduction, input, partial.room, partial.items, size);
  });
  return true;
}

} // namespace

void gather_up(const Plan &plan, const Tree &tree, const PackedBlocks &blocks, const Buffer &own) {
  const bool is_leaf = tree.has_parent() && tree.children().empty();
  if (!is_leaf) {
    for (const Range &child : tree.children())
      plan.receive(child.first, blocks[child]);
    plan.schedule.copy(blocks[plan.at.me], own);
    plan.wait();
  }
  if (tree.has_parent()) {
    plan.send(tree.parent, is_leaf ? own : blocks[tree.subtree]);
    plan.wait();
  }
}

// In each round a rank doubles the run of nodes or processes that it has, from its own on.
void trade_by_bruck(const Plan &plan, const Level &level, const PackedBlocks &all) {
  const int count = level.count();
  const int mine = level.index_at(plan.at.me);
  const auto each_stretch = [&](int first, int length, auto visit) {
    visit(all[Range{level.start(first), level.start(std::min(first + length, count))}]);
    if (first + length > count)
      visit(all[Range{0, level.start(first + length - count)}]);
  };
  for (int held = 1; held < count; held *= 2) {
    const int length = std::min(held, count - held);
    const int after = (mine + held) % count;
    const int before = (mine + count - held) % count;
    each_stretch(mine, length, [&](const Buffer &part) { plan.send(level.start(before), part); });
    each_stretch(after, length,
                 [&](const Buffer &part) { plan.receive(level.start(after), part); });
    plan.wait();
  }
}

void allgather_by_bruck(const Plan &plan, const PackedBlocks &all, const Buffer &own) {
  const Tree tree = plan.at.tree(plan.at.node);
  gather_up(plan, tree, all, own);
  if (!tree.has_parent())
    trade_by_bruck(plan, plan.hierarchy().nodes(), all);
  pass_down(plan, tree, all[plan.hierarchy().whole()]);
}

void meet_in_process(const Plan &plan) {
  if (board_of_process(plan) != nullptr)
    return plan.meet_on_board(0);
  const Tree tree = plan.at.tree(plan.at.process);
  Partial empty{};
  reduce_up(plan, tree, empty);
  pass_down(plan, tree, nothing());
  plan.wait();
}

// Neither the network nor cross-memory attach can combine. The latter is how a long message arrives
// while its sender computes.
bool try_combine_on_arrival(const Plan &plan, int position, Partial &partial) {
  const bool may_need_attach =
      !plan.schedule.blocks() && !plan.at.process.contains(position) &&
      protocol_for(Occasion::Send, Distance::Node, Packing::Contiguous, partial.bytes()).protocol ==
          Protocol::Rts;
  if (partial.reduction == nullptr || partial.reduction->kernel_for_pieces() == nullptr ||
      !plan.at.node.contains(position) || may_need_attach)
    return false;
  std::byte *const place = plan.schedule.scratch(sizeof(Combination));
  const Combination *const how =
      place == nullptr ? nullptr
                       : new (place)
                             Combination{partial.reduction->kernel_for_pieces(), partial.item_size,
                                         partial.room, partial.value, position > plan.at.me};
  plan.receive(position, Combination::as_buffer(how, partial.bytes()));
  plan.wait();
  partial.value = partial.room;
  return true;
}

void allreduce_by_doubling(const Plan &plan, Partial &partial) {
  if (Board *const board = plan.board(); board != nullptr && reduce_on_board(plan, *board, partial))
    return;
  const Position &at = plan.at;
  reduce_up(plan, at.lane, partial);
  if (at.lane.has_parent() || at.cube.is_extra) {
    if (!at.lane.has_parent()) {
      plan.send(at.cube.mate, partial.buffer());
      plan.wait();
    }
    partial.value = partial.need_room(plan.schedule);
    plan.receive(at.lane.has_parent() ? at.lane.parent : at.cube.mate, partial.buffer());
    plan.wait();
  } else {
    if (at.cube.mate != Tree::none)
      take_in(plan, at.cube.mate, partial);
    for (const int partner : at.partners) {
      plan.send(partner, partial.buffer());
      take_in(plan, partner, partial, true);
    }
    if (at.cube.mate != Tree::none)
      plan.send(at.cube.mate, partial.buffer());
  }
  for (const Range &child : at.lane.children())
    plan.send(child.first, partial.buffer());
}

void allreduce_words(const Plan &plan, std::span<std::uint64_t> words, WordOperator op) {
  // Never destroyed: collectives may still run while the program exits.
  static const auto *const reductions =
      new std::array{Reduction(MPI_BOR, Datatype::of(MPI_UINT64_T)),
                     Reduction(MPI_SUM, Datatype::of(MPI_UINT64_T))};
  auto *const data = reinterpret_cast<std::byte *>(words.data());
  Partial partial{data, data, words.size(), sizeof(std::uint64_t),
                  &(*reductions)[static_cast<std::size_t>(op)]};
  allreduce_by_doubling(plan, partial);
  plan.wait();
}

} // namespace weft::coll
