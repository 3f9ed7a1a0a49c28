// The patterns of messages that the algorithms are put together from.
#pragma once

#include "coll/packed_blocks.h"

namespace weft::coll {

// Long data moves in segments of this size, so that the steps of its way overlap.
inline constexpr std::size_t segment_size = 128 * 1024;

// From this size on, two ranks of a node do better to combine a half each than to swap all.
inline constexpr std::size_t shortest_halved_swap = 32 * 1024;

// Receives the buffer from the parent, and starts to send it to the children.
WEFT_INLINE void pass_down(const Plan &plan, const Tree &tree, const Buffer &buffer) {
  if (tree.has_parent()) {
    plan.receive(tree.parent, buffer);
    plan.wait();
  }
  for (const Range &child : tree.children())
    plan.send(child.first, buffer);
}

// `size` bytes of a packed buffer from `offset` on, or as many as it has.
inline Buffer segment_of(const Buffer &packed, std::size_t offset, std::size_t size) {
  offset = std::min(offset, packed.bytes());
  return Buffer::of_bytes(offset_address(packed.data(), static_cast<MPI_Count>(offset)),
                          std::min(size, packed.bytes() - offset));
}

// Brings the blocks of the tree to its top. A rank that has a parent and no children needs no
// `blocks`.
void gather_up(const Plan &plan, const Tree &tree, const PackedBlocks &blocks, const Buffer &own);

// For the first rank of each node or process, which has the blocks of that and gets all others.
void trade_by_bruck(const Plan &plan, const Level &level, const PackedBlocks &all);

void allgather_by_bruck(const Plan &plan, const PackedBlocks &all, const Buffer &own);

// Null unless the collective has one, and all its ranks are in one process.
inline Board *board_of_process(const Plan &plan) {
  return plan.at.process.size() == plan.hierarchy().size() ? plan.board() : nullptr;
}

// A copy of `mine` from each rank of the process, by position. The steps that follow may read it.
template <class T> const T *share_in_process(const Plan &plan, const T &mine) {
  const Subtree &process = plan.at.process;
  // NOLINTNEXTLINE(bugprone-sizeof-expression): within a process, the value may be a pointer
  const std::size_t size = sizeof mine;
  const PackedBlocks all = PackedBlocks::for_relay(plan.schedule, process, size);
  if (Board *const board = board_of_process(plan)) {
    plan.schedule.round(agenda_of(plan.call.kind, plan.bytes), [&](Agenda agenda) {
      std::memcpy(board->own_slot(size), static_cast<const void *>(&mine), size);
      board->share(agenda, size);
      for (int position = 0; position < process.size(); ++position)
        std::memcpy(all[position].data(), board->slot_of(position, size), size);
    });
  } else {
    const Tree tree = plan.at.tree(process);
    gather_up(plan, tree, all, Buffer::of_bytes(plan.schedule.make(mine), size));
    pass_down(plan, tree, all[process]);
    plan.wait();
  }
  return reinterpret_cast<const T *>(all[process].data());
}

// No rank of the process goes on before all have come.
void meet_in_process(const Plan &plan);

// Packed items on their way through a reduction.
struct Partial {
  // The rank's input. Results go straight to `output` if that is contiguous.
  WEFT_INLINE static Partial of_input(const Plan &plan, const Buffer *output = nullptr) {
    const Buffer &input = plan.call.send.base;
    Partial partial{input.data(),
                    output != nullptr && output->is_contiguous() ? output->data() : nullptr,
                    static_cast<std::size_t>(input.count),
                    static_cast<std::size_t>(input.type->size), &plan.call.reduction};
    if (!input.is_contiguous()) [[unlikely]] {
      partial.value = partial.room = plan.schedule.scratch(input.bytes());
      plan.schedule.copy(partial.buffer(), input);
    }
    return partial;
  }

  std::size_t bytes() const { return items * item_size; }
  Buffer buffer() const { return Buffer::of_bytes(value, bytes()); }
  WEFT_INLINE std::byte *need_room(Schedule &schedule) {
    return room != nullptr ? room : room = schedule.scratch(bytes());
  }

  const std::byte *value;
  std::byte *room; // for results; may be null until it is needed
  std::size_t items;
  std::size_t item_size;
  const Reduction *reduction; // null if nothing is to be combined
  std::byte *landing = nullptr;
};

// take_in() without a pass of its own over the operand. False if that would not pay.
bool try_combine_on_arrival(const Plan &plan, int position, Partial &partial);

// Receives the partial result of the range beside the rank's, and combines the two in order. With
// `is_being_sent`, a send of the rank's own partial result may still be under way.
WEFT_INLINE void take_in(const Plan &plan, int position, Partial &partial,
                         bool is_being_sent = false) {
  std::byte *theirs = partial.need_room(plan.schedule);
  if (partial.bytes() > Fastbox::largest_size &&
      !(is_being_sent && partial.value == partial.room) &&
      try_combine_on_arrival(plan, position, partial))
    return;
  if (partial.value == partial.room) {
    if (partial.landing == nullptr)
      partial.landing = plan.schedule.scratch(partial.bytes());
    theirs = partial.landing;
  }
  plan.receive(position, Buffer::of_bytes(theirs, partial.bytes()));
  plan.wait();
  if (partial.reduction == nullptr)
    return;
  const bool from_left = position < plan.at.me;
  plan.schedule.combine(*partial.reduction, partial.room, from_left ? theirs : partial.value,
                        from_left ? partial.value : theirs, partial.items);
  partial.value = partial.room;
}

// Leaves the result with the top of the tree.
WEFT_INLINE void reduce_up(const Plan &plan, const Tree &tree, Partial &partial) {
  for (std::size_t index = tree.children().size(); index-- > 0;)
    take_in(plan, tree.children()[index].first, partial);
  if (tree.has_parent()) {
    plan.send(tree.parent, partial.buffer());
    plan.wait();
  }
}

// All ranks get the same bits. Sends of the result may still be under way.
void allreduce_by_doubling(const Plan &plan, Partial &partial);

// For agreements among all ranks. The words live as long as the collective.
enum class WordOperator : std::uint8_t { Or, Sum };
void allreduce_words(const Plan &plan, std::span<std::uint64_t> words, WordOperator op);

} // namespace weft::coll
