// The algorithms that take each block from its sender to its receiver.

#include "coll/algorithms.h"
#include "coll/digest.h"
#include "coll/patterns.h"
#include "coll/rounds.h"
#include "coll/selection.h"

namespace weft::coll {
namespace {

// Bounds a rank's pending messages, whatever the size of the group. Where ranks share cores, each
// batch costs all of them a switch or several, so there are fewer batches.
constexpr int least_rounds_at_once = 16;
int rounds_at_once() { return must_share_core() ? 128 : least_rounds_at_once; }

// Like MPICH, accept a short block where it disturbs no other.
Length length_for(const Call &call) {
  return has_varying_counts(call.kind) ? Length::AtMost : Length::Exact;
}

// A copy of the blocks that an all-to-all with MPI_IN_PLACE overwrites.
[[gnu::noinline]] const Blocks &save_input(const Plan &plan) {
  Schedule &schedule = plan.schedule;
  const Blocks &original = plan.call.send;
  const int ranks = plan.comm().size;
  Blocks &saved = *schedule.make(Blocks());
  if (original.varies()) {
    std::size_t total = 0;
    for (int rank = 0; rank < ranks; ++rank)
      total += original[rank].bytes();
    auto *const table = schedule.make_array<Buffer>(ranks);
    std::byte *next = schedule.scratch(total);
    for (int rank = 0; rank < ranks; ++rank) {
      table[rank] = Buffer::of_bytes(next, original[rank].bytes());
      next = offset_address(next, table[rank].count);
    }
    saved.table = table;
  } else {
    const std::size_t block = original.base.bytes();
    saved.base = Buffer::of_bytes(schedule.scratch(ranks * block), block);
    saved.consecutive = true;
  }
  schedule.act([&saved, &original, ranks] {
    for (int rank = 0; rank < ranks; ++rank)
      copy_block(saved[rank], original[rank]);
  });
  return saved;
}

WEFT_INLINE const Blocks &input_of(const Plan &plan) {
  return plan.call.overwrites_input ? save_input(plan) : plan.call.send;
}

// Sends come first, since a receive may begin to copy at once.
WEFT_INLINE void start_rounds(const Plan &plan, const Rounds &rounds, const Blocks &input,
                              int first, int end, bool skips_empty) {
  rounds.for_each_block(Direction::Out, first, end, [&](Peer peer, int index) {
    if (const Buffer block = input[index]; !skips_empty || block.bytes() != 0)
      plan.schedule.send(peer, block);
  });
  rounds.for_each_block(Direction::In, first, end, [&](Peer peer, int index) {
    if (const Buffer block = plan.call.receive[index]; !skips_empty || block.bytes() != 0)
      plan.schedule.receive(peer, block, length_for(plan.call));
  });
}

WEFT_INLINE void copy_own_block(const Plan &plan, const Rounds &rounds) {
  const int rank = plan.comm().rank;
  if (rounds.has_own_block() && plan.call.kind != Kind::Bcast)
    plan.schedule.copy(plan.call.receive[rank], plan.call.send[rank], length_for(plan.call));
}

// The end of the rounds from `first` on that have rounds_at_once() blocks to move.
int end_of_batch(const Plan &plan, const Rounds &rounds, int first, bool skips_empty) {
  const int most = rounds_at_once();
  if (!skips_empty)
    return std::min(first + most, rounds.count());
  int end = first;
  for (int blocks = 0; end < rounds.count() && blocks < most; ++end)
    for (const Direction direction : {Direction::Out, Direction::In})
      rounds.for_each_block(direction, end, end + 1, [&](Peer /*peer*/, int index) {
        const Blocks &side = direction == Direction::Out ? plan.call.send : plan.call.receive;
        blocks += side[index].bytes() != 0 ? 1 : 0;
      });
  return end;
}

[[gnu::noinline]] void exchange_in_batches(const Plan &plan, const Blocks &input,
                                           bool skips_empty) {
  const Rounds rounds(plan.comm(), plan.call);
  int &next = *plan.schedule.make(0);
  plan.schedule.repeat(0, rounds.count(), [=, &input, &next](std::size_t round) {
    const int first = next;
    if (static_cast<int>(round) != first)
      return;
    next = end_of_batch(plan, rounds, first, skips_empty);
    start_rounds(plan, rounds, input, first, next, skips_empty);
    if (first == 0)
      copy_own_block(plan, rounds);
    plan.wait();
  });
}

} // namespace

void exchange_linear(const Plan &plan) {
  const Rounds rounds(plan.comm(), plan.call);
  const Blocks &input = input_of(plan);
  if (rounds.count() > least_rounds_at_once)
    return exchange_in_batches(plan, input, false);
  start_rounds(plan, rounds, input, 0, rounds.count(), false);
  copy_own_block(plan, rounds);
}

// A block that only one side takes for empty would leave the other waiting. Each side counts the
// blocks that it has, and the counts cancel out; if not, all blocks are sent, and show the error.
void exchange_sparse(const Plan &plan) {
  const Comm &comm = plan.comm();
  std::uint64_t &balance = *plan.schedule.make(std::uint64_t{0});
  for (int peer = 0; peer < comm.size; ++peer) {
    balance += plan.call.send[peer].bytes() != 0 ? digest_of(comm.rank, peer) : 0;
    balance -= plan.call.receive[peer].bytes() != 0 ? digest_of(peer, comm.rank) : 0;
  }
  const Blocks &input = input_of(plan);
  allreduce_words(plan, {&balance, 1}, WordOperator::Sum);
  bool &is_balanced = *plan.schedule.make(true);
  plan.schedule.act([&balance, &is_balanced] { is_balanced = balance == 0; });
  plan.schedule.then_unless_failed(
      [plan, &input, &is_balanced] { exchange_in_batches(plan, input, is_balanced); });
}

void exchange_on_board(const Plan &plan) {
  const Call &call = plan.call;
  const Comm &comm = plan.comm();
  const bool is_personal = call.kind == Kind::Alltoall;
  const std::size_t block = call.send.base.bytes();
  const std::size_t size = is_personal ? block * comm.size : block;
  Board *const board = plan.board();
  if (board == nullptr || size > board->slot_size()) {
    if (board != nullptr)
      plan.meet_on_board(block);
    return plan.schedule.then_unless_failed(
        [&] { select_and_plan(plan.schedule, plan.at, traits_of(plan.hierarchy()), call); });
  }
  plan.schedule.round(agenda_of(call.kind, block), [&](Agenda agenda) {
    const Buffer &input = call.send.base;
    input.slice(0, is_personal ? input.count * comm.size : input.count)
        .pack_for_peer(board->own_slot(size), 0, size, board);
    board->share(agenda, size);
    for (int position = 0; position < comm.size; ++position)
      copy_block(
          call.receive[plan.hierarchy().rank_at(position)],
          Buffer::of_bytes(board->slot_of(position, size) + (is_personal ? comm.rank * block : 0),
                           block));
  });
}

void exchange_by_pointers(const Plan &plan) {
  const Blocks *const *const inputs = share_in_process(plan, &input_of(plan));
  plan.schedule.then_unless_failed([plan, inputs] {
    plan.schedule.act([plan, inputs] {
      const Comm &comm = plan.comm();
      for (int step = 0; step < comm.size; ++step) {
        const int from = (comm.rank + step) % comm.size;
        try {
          copy_block(plan.call.receive[from], (*inputs[from])[comm.rank], length_for(plan.call));
        } catch (const Error &cause) {
          fail(cause.code(), "from rank %d: %s", from, cause.what());
        }
      }
    });
    meet_in_process(plan);
  });
}

} // namespace weft::coll
