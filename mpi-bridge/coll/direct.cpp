#include "coll/direct.h"

#include "coll/patterns.h"
#include "coll/plan.h"
#include "coll/slices.h"

namespace weft::coll {
namespace {

// Up to this size, the ranks that send their part of an MPI_Reduce leave at once.
constexpr std::size_t small_reduce_size = eager_limit;

// Runs what `add_steps` plans between the nodes. After a local failure, the other nodes must
// still hear of it.
template <class AddSteps> bool run_steps(State &state, bool succeeded, AddSteps add_steps) {
  state.schedule.clear();
  Patterns tree(state.schedule, state.by_process);
  add_steps(tree);
  return state.schedule.try_run(succeeded ? std::nullopt : std::optional(disagreement()));
}

// A meeting of the node, in which its first rank has a turn with the other nodes.
template <class AddSteps> WEFT_INLINE bool meet_all(State &state, Note &note, AddSteps add_steps) {
  const Seat &seat = state.by_process;
  BoardUser &board = state.board();
  board.collect(note);
  if (seat.layout->node_count() > 1 && seat.me == seat.node.first &&
      !run_steps(state, note.label != Note::failed, add_steps))
    note.label = Note::failed;
  board.spread(note);
  return note.label != Note::failed;
}

// The packed form of a buffer: the buffer itself if that is contiguous.
class Packed {
public:
  WEFT_INLINE explicit Packed(const Buffer &buffer) : buffer_(buffer) {
    if (buffer.type != nullptr && !buffer.is_contiguous()) [[unlikely]]
      copy_ = allocate_bytes(buffer.bytes());
  }

  std::byte *data() const {
    return copy_ != nullptr ? copy_.get() : buffer_.type != nullptr ? buffer_.data() : nullptr;
  }
  const std::byte *read() const {
    if (copy_ != nullptr) [[unlikely]]
      buffer_.pack(copy_.get());
    return data();
  }
  void write_back() const {
    if (copy_ != nullptr) [[unlikely]]
      buffer_.unpack(copy_.get(), buffer_.bytes());
  }

private:
  const Buffer &buffer_;
  Bytes copy_;
};

void plan_exchange(Patterns &tree, const Call &call, const std::byte *value, std::byte *room) {
  Partial partial{value, room, static_cast<std::size_t>(call.send.base.count),
                  call.reduction.item_size()};
  tree.schedule.set_reduction(call.reduction, *call.send.base.type);
  tree.allreduce_between_nodes(partial);
}

bool allreduce_in_slices(State &state, const Call &call, const Posting &mine) {
  const Seat &seat = state.by_process;
  const bool alone = seat.layout->node_count() == 1;
  const std::uint32_t label = label_of(Kind::Allreduce);
  const auto exchange = [&](Patterns &tree) {
    plan_exchange(tree, call, mine.output, mine.output);
  };
  BoardUser &board = state.board();
  board.post(mine);
  // Ranks with few bytes meet only once, so after a mismatch the other nodes are told at once.
  Note note{label};
  board.collect(note);
  if (note.label == Note::failed && !alone && seat.me == seat.node.first)
    run_steps(state, false, exchange);
  board.spread(note);
  if (note.label == Note::failed)
    return false;

  const Range outputs = alone ? seat.node : Range{seat.node.first, 0, seat.node.first + 1};
  if (!Slices(state, call.reduction).reduce_share(outputs))
    note.label = Note::failed;
  if (!meet_all(state, note, exchange))
    return false;
  if (alone)
    return true;
  if (seat.me != seat.node.first)
    copy_bytes(mine.output, board.posting_at(seat.node.first).output, mine.items * mine.item_size);
  return board.meet(label);
}

// The ranks of a node make sure that all of them have many bytes. It is the pattern of a small
// MPI_Reduce with empty messages, which are answered.
void plan_agreement(Patterns &tree, int root) {
  const Links links = tree.inside_node(root);
  for (const Range &child : links.children())
    tree.schedule.receive(tree.peer_at(child.first), Schedule::nothing());
  tree.schedule.wait();
  if (links.parent != Links::none) {
    tree.schedule.send(tree.peer_at(links.parent), Schedule::nothing());
    tree.schedule.receive_answer(tree.peer_at(links.parent));
    tree.schedule.wait();
  }
  for (const Range &child : links.children())
    tree.schedule.answer_if_asked(tree.peer_at(child.first));
}

void reduce_in_slices(State &state, const Call &call) {
  const Seat &seat = state.by_process;
  const int root = seat.layout->position_of(call.root);
  const int owner = seat.node.owner(root);
  const Packed input(call.send.base);
  const Packed output(call.receive.base);
  const Bytes relay =
      seat.me == owner && owner != root ? allocate_bytes(call.send.base.bytes()) : nullptr;
  const Posting mine{input.read(), relay != nullptr ? relay.get() : output.data(),
                     static_cast<std::size_t>(call.send.base.count), call.reduction.item_size()};
  state.board().post(mine);
  bool succeeded = run_steps(state, true, [&](Patterns &tree) { plan_agreement(tree, root); });
  if (succeeded) {
    const bool fits = Slices(state, call.reduction).reduce_share({owner, 0, owner + 1});
    succeeded = state.board().meet(fits ? label_of(Kind::Reduce) : Note::failed);
  }
  if (seat.me == owner && seat.layout->node_count() > 1) {
    succeeded = run_steps(state, succeeded, [&](Patterns &tree) {
      Partial partial{mine.output, mine.output, mine.items, mine.item_size};
      tree.schedule.set_reduction(call.reduction, *call.send.base.type);
      tree.reduce(tree.between_nodes(root), partial);
    });
  }
  if (!succeeded)
    throw disagreement();
  output.write_back();
}

} // namespace

Error disagreement() {
  return {MPI_ERR_TRUNCATE, "the ranks disagree on the collective, or on its counts or datatypes; "
                            "WEFT_CHECK=1 names both sides"};
}

void barrier_directly(State &state) {
  Note note{label_of(Kind::Barrier)};
  if (!meet_all(state, note, [](Patterns &tree) { tree.barrier_between_nodes(); }))
    throw disagreement();
}

void allreduce_directly(State &state, const Call &call) {
  const Packed input(call.send.base);
  const Packed output(call.receive.base);
  const std::size_t size = call.send.base.bytes();
  const auto items = static_cast<std::size_t>(call.send.base.count);
  bool succeeded = false;
  // A rank that has its process to itself only talks to the others.
  if (state.by_process.node.size() == 1) {
    succeeded = run_steps(state, true, [&](Patterns &tree) {
      plan_exchange(tree, call, input.read(), output.data());
    });
  } else if (size <= Note::capacity) {
    Note note{
        label_of(Kind::Allreduce, size), size, input.read(), output.data(), &call.reduction, items};
    succeeded = meet_all(state, note,
                         [&](Patterns &tree) { plan_exchange(tree, call, note.value, note.room); });
  } else {
    succeeded = allreduce_in_slices(
        state, call, {input.read(), output.data(), items, call.reduction.item_size()});
  }
  if (!succeeded)
    throw disagreement();
  output.write_back();
}

void reduce_directly(State &state, const Call &call) {
  // An empty message asks to share the work, so an empty reduction must count as a large one.
  const std::size_t size = call.send.base.bytes();
  if (state.by_process.node.size() > 1 && (size == 0 || size > small_reduce_size))
    return reduce_in_slices(state, call);
  plan_small_reduce(state.schedule, state, call);
  state.schedule.run();
}

void fetch_directly(State &state, const Call &call) {
  const Comm &comm = state.comm;
  const bool same_for_all = call.kind == Kind::Allgather || call.kind == Kind::Allgatherv;
  std::vector<Buffer> blocks(same_for_all ? 0 : comm.size);
  for (int rank = 0; rank < std::ssize(blocks); ++rank) {
    Buffer &block = blocks[rank] = call.send[rank];
    if (call.overwrites_input && rank != comm.rank) {
      const Buffer saved = Buffer::of_bytes(state.schedule.scratch(block.bytes()), block.bytes());
      block.pack(saved.address);
      block = saved;
    }
  }
  BoardUser &board = state.board();
  board.post({.blocks = same_for_all ? &call.send.base : blocks.data()});
  if (!board.meet(label_of(call.kind)))
    throw disagreement();
  std::optional<Error> error;
  for (int step = 0; step < comm.size; ++step) {
    const int from = (comm.rank + step) % comm.size;
    try {
      copy_block(call.receive[from], board.posting_at(from).blocks[same_for_all ? 0 : comm.rank],
                 has_varying_counts(call.kind) ? Length::AtMost : Length::Exact);
    } catch (const std::exception &) {
      const Error cause = current_error();
      error.emplace(cause.code(), format("from rank %d: %s", from, cause.what()));
    }
  }
  board.meet(label_of(call.kind));
  if (error)
    throw Error(*error);
}

void reduce_scatter_directly(State &state, const Call &call) {
  const Buffer &result = call.receive.base;
  const IntegerArray &counts = call.receive.counts;
  MPI_Count first = 0;
  for (int rank = 0; rank < state.comm.rank; ++rank)
    first += counts.is_null() ? result.count : counts[rank];
  const Packed input(call.send.base);
  // In place, the others still read where the result belongs.
  const bool waits = !result.is_contiguous() || result.address == call.send.base.address;
  std::byte *const output = waits ? state.schedule.scratch(result.bytes()) : result.data();
  BoardUser &board = state.board();
  board.post({input.read(), nullptr, static_cast<std::size_t>(call.send.base.count),
              call.reduction.item_size()});
  if (!board.meet(label_of(call.kind)))
    throw disagreement();
  const bool fits = Slices(state, call.reduction).reduce_part(first, result.count, output);
  if (!board.meet(fits ? label_of(call.kind) : Note::failed))
    throw disagreement();
  if (waits)
    result.unpack(output, result.bytes());
}

} // namespace weft::coll
